#pragma once

#include "engine/graph/operators.h"

namespace tensordyno {

/// How many of a node's inputs, from the first, get a gradient.
std::size_t differentiableInputs(const Node& node);

/// What one input's gradient gains from an output and that output's gradient.
Value gradientOfInput(Value output, Value gradient, std::size_t slot);

}  // namespace tensordyno
