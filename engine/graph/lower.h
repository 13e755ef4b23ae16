#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

struct Rewrites {
    bool foldBatchNorm = false;   ///< one that never changes moves into the weights of the convolution before it
    bool convertFilters = false;  ///< convolutions read a copy of their trained filters, which can be narrower
};

/// The same pass in operators that kernels and the reference implement.
Graph lower(const Graph& graph, Rewrites rewrites = {});

/// For each node, whether it is the same in every pass, whatever the inputs.
std::vector<bool> constantNodes(const Graph& graph);

}  // namespace tensordyno
