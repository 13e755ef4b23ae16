#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

/// The reference for the operators of language_operators.h. All of the node's inputs must be known.
void evaluateLanguageOperator(const Node& node, const KnownValues& known, const Segment& segment, double* values);

}  // namespace tensordyno
