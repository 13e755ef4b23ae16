// What the operators that span whole rows mean, in float64.
#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

void applySoftmax(std::vector<double>& row);
void applyLogSoftmax(std::vector<double>& row);
void applyLayerNorm(std::vector<double>& row, double epsilon);

/// Its three inputs must be known.
void evaluateAttention(const Node& node, const KnownValues& known, const Segment& segment, double* values);

}  // namespace tensordyno
