#pragma once

#include <map>

#include "engine/graph/operators.h"

namespace tensordyno {

/// Reverse-mode differentiation. Appends the backward pass of `result`, whose own gradient is `seed`, and returns the
/// gradient of every node that lies between a parameter and the result.
std::map<NodeId, Value> differentiate(Value result, Value seed);

}  // namespace tensordyno
