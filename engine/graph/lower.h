#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

/// Whether a backend runs this attention, its gradient, softmax or layer norm whole. If not, it gets their simpler
/// operators.
using Claims = std::function<bool(const Node&)>;

struct Rewrites {
    bool foldBatchNorm = false;       ///< one that never changes moves into the weights of the convolution before it
    bool convertFilters = false;      ///< convolutions read a copy of their trained filters, which can be narrower
    bool sumMomentsTogether = false;  ///< a norm's mean and variance over rows take one pass over its input
    bool gateAfterPools = false;      ///< a clamp's gradient reads the max pool that follows it, and not its own output
    bool foldUpsampling = false;      ///< doubled pixels move into the constant 3x3 filters that read them

    /// A strided 1x1 convolution's data gradient is mostly zeros. Where it is added to another, it is stored without
    /// them.
    bool spreadStridedGradients = false;

    Claims claims = [](const Node&) { return false; };

    /// The type in which a linear layer, or attention over a cache, reads its first input.
    std::function<DataType(const Node&)> factorTypeOf = [](const Node&) { return DataType::float32; };
};

/// The same pass in operators that kernels and the reference implement.
Graph lower(const Graph& graph, const Rewrites& rewrites = {});

/// Gives a rewritten graph the outputs, updates and settings of its original, whose nodes it holds at these places.
void carryResults(const Graph& original, const std::vector<NodeId>& places, Graph& rewritten);

/// Adds what stands for a node to the new graph. It gets the node's old place, and the node with its new inputs.
using NodeRewriter = std::function<NodeId(Graph& rewritten, NodeId original, Node node)>;

Graph rewriteNodes(const Graph& graph, const NodeRewriter& rewrite);

/// For each node, whether it is the same in every pass, whatever the inputs.
std::vector<bool> constantNodes(const Graph& graph);

}  // namespace tensordyno
