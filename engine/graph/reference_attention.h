#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

/// For Op::attention and its gradient, whose inputs must be known.
void evaluateAttention(const Node& node, const KnownValues& known, const Segment& segment, double* values);

}  // namespace tensordyno
