// Models and files spell attention as two products around a softmax. This finds it again.
#pragma once

#include <map>

#include "engine/graph/graph.h"

namespace tensordyno {

/// An attention node for each node that it could replace, which may be a view of the second product. Scores or weights
/// that anything else needs, as a backward pass does, rule it out.
std::map<NodeId, Node> findAttention(const Graph& graph);

}  // namespace tensordyno
