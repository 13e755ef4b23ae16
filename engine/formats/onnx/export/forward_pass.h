#pragma once

#include <span>

#include "engine/graph/graph.h"

namespace tensordyno {

/// The part of a graph that an exported file computes, and the patterns in it that are one operator there.
class ForwardPass {
public:
    explicit ForwardPass(const Graph& graph);

    /// In order. The others are weights, literals and the file's inputs.
    std::vector<NodeId> computedNodes() const;
    bool isComputed(NodeId id) const;

    /// Whether nothing that follows the node needs an image. Such a convolution is a fully connected layer.
    bool canBeMatrix(NodeId id) const { return canBeMatrix_[id]; }

    /// The addition that gives this convolution a bias, if there is one.
    std::optional<NodeId> biasAdditionOf(NodeId id) const;

private:
    std::span<const NodeId> inputsOf(NodeId id) const;

    const Graph& graph_;
    bool trains_;
    std::map<NodeId, std::vector<NodeId>> readers_;  ///< has an entry for each node that the predictions need
    std::vector<bool> canBeMatrix_;
};

}  // namespace tensordyno
