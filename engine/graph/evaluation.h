// Whole tensors by the reference: the values that a pass starts from, and whole passes.
#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

/// A node's value before the first pass, computed from the sources'. For nodes near those, such as weights. One that
/// lies in a file in this very layout is not copied.
HostTensor startingValue(const Graph& graph, NodeId id, const Layout& layout);

/// The same, but only the rows that are read are computed. The graph must outlive it.
HostTensor startingValueOnDemand(const Graph& graph, NodeId id, const Layout& layout);

/// Hands it over in pieces of whole rows, so that the host never holds a large one whole.
void forEachStartingPiece(const Graph& graph, NodeId id, const Layout& layout,
                          const std::function<void(Index offset, std::span<const std::byte> bytes)>& take);

/// Runs one pass of a lowered graph that has one routine; see unrolled. Sources that are not `given` take their
/// starting values. Returns the values of the outputs and updates. `onProgress` hears the fraction done.
KnownValues evaluateGraph(const Graph& graph, KnownValues given = {},
                          const std::function<void(double)>& onProgress = {});

/// The most memory that evaluateGraph holds at once.
Index evaluationBytes(const Graph& graph);

}  // namespace tensordyno
