// Rewrites of a lowered training pass that compute the same in less memory.
#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

/// A weight gradient that is larger than its inputs, as a fully connected layer's is, waits until the activations have
/// been released.
Graph postponeLargeGradients(Graph graph);

/// The backward pass computes an activation again, where that takes only pointwise arithmetic, copies and averages of
/// tensors that it keeps anyway. No product is ever repeated.
Graph recomputeActivations(const Graph& graph);

/// Whether the node is such a second computation.
inline bool isRecomputed(const Node& node) { return kindOf(node.op) != OpKind::source && !node.name.empty(); }

}  // namespace tensordyno
