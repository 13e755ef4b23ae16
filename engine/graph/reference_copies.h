#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

/// A segment of a node that moves its inputs' values, or scales filters, or is a literal.
void evaluateCopy(const Node& node, const KnownValues& known, const Segment& segment, double* values);

}  // namespace tensordyno
