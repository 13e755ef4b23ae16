// Finds softmax(Q Kᵀ) V in a lowered graph, so that a GPU can compute it without storing the scores.
#pragma once

#include <array>
#include <map>

#include "engine/graph/graph.h"

namespace tensordyno {

/// Where the heads' matrices lie in a tensor whose rows have no gaps. It counts elements, in multiples of eight.
struct HeadStrides {
    Index start = 0;
    Index item = 0;
    Index head = 0;
    Index token = 0;
};

struct Attention {
    Index items = 0;
    Index heads = 0;
    Index queries = 0;
    Index keys = 0;
    Index width = 0;                     ///< of one head's queries, keys and values
    double scale = 1;                    ///< of the scores
    std::array<HeadStrides, 4> strides;  ///< of the queries, keys, values and result

    Index macs() const { return 2 * items * heads * queries * keys * width; }
};

struct FoundAttention {
    Attention attention;
    std::vector<NodeId> sources;  ///< that hold the queries, keys and values
};

/// By the node of the result, which may be a view. Scores or weights that anything else needs, as a backward pass
/// does, rule it out.
std::map<NodeId, FoundAttention> findAttention(const Graph& graph);

}  // namespace tensordyno
