#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"

namespace tensordyno {

/// The nodes that one step computes.
struct Group {
    std::vector<NodeId> mainOps;
    NodeId first = 0;             ///< it gives the group its shape and scope
    std::vector<NodeId> outputs;  ///< the nodes that something outside the group needs
};

struct Fusion {
    std::vector<Group> groups;  ///< in the order of execution

    /// A computed node without a group is constant, dead, or recomputed by each group that needs it.
    std::vector<std::optional<std::size_t>> groupOf;
    std::vector<bool> constant;

    /// Whether a group that needs this node, and does not hold it, computes it from its inputs.
    bool isInlined(const Graph& graph, NodeId id) const {
        return kindOf(graph[id].op) == OpKind::pointwise && !constant[id] && !groupOf[id];
    }
};

enum class Grouping : std::uint8_t {
    unfused,  ///< each pointwise node is a group of its own
    fused,
    byRows,  ///< neighbours that work on the same rows are one group too
};

/// Groups the nodes of a lowered graph so that as few tensors as possible pass through memory.
Fusion fuse(const Graph& graph, Grouping grouping);

}  // namespace tensordyno
