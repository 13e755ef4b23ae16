// Which values of a forward graph's inputs an output depends on, found by random walks back through the operators.
#pragma once

#include <map>

#include "engine/graph/graph.h"

namespace tensordyno {

/// For each input, some of the elements that one element of an output depends on.
using Sources = std::map<NodeId, std::vector<Index>>;

/// For a few elements of each output, always the same. What it names is a true dependence, but it may miss one. The
/// statistics that a batch norm takes over the batch are not followed.
std::vector<Sources> sampleDependence(const Graph& graph);

}  // namespace tensordyno
