#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

/// Where a pointwise step makes a clamped activation, as after a batch norm, it also stores which values the clamp let
/// through. The backward pass reads that mask, and not the activation.
Graph maskGates(const Graph& graph);

}  // namespace tensordyno
