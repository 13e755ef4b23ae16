#pragma once

#include <array>

#include "engine/graph/shape.h"

namespace tensordyno {

/// Where the heads' matrices lie in a tensor whose rows have no gaps. It counts elements, in multiples of eight.
struct HeadStrides {
    Index start = 0;
    Index item = 0;
    Index head = 0;
    Index token = 0;
};

/// softmax(scale Q Kᵀ) V, for each head of each item. One tensor may hold the queries, the keys and the values.
struct Attention {
    Index items = 0;
    Index heads = 0;
    Index queries = 0;
    Index keys = 0;
    Index width = 0;                     ///< of one head's queries, keys and values
    double scale = 1;                    ///< of the scores
    std::array<HeadStrides, 4> strides;  ///< of the queries, keys, values and result
};

}  // namespace tensordyno
