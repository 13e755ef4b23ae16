#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/graph/shape.h"

namespace tensordyno {

/// Where the heads' matrices lie in a tensor whose rows have no gaps. It counts elements, in multiples of eight.
struct HeadStrides {
    Index start = 0;
    Index item = 0;
    Index head = 0;
    Index token = 0;

    Index offsetOf(Index itemNumber, Index headNumber, Index tokenNumber) const {
        return start + itemNumber * item + headNumber * head + tokenNumber * token;
    }
};

enum class Mask : std::uint8_t {
    none,
    causal,        ///< a query sees the keys up to its own number
    upToPosition,  ///< the same, with a position added to that number, as in a cache that is filled so far
};

/// The input that follows the three tensors of an attention or its gradient: the position, or dropout's pass number.
inline constexpr std::size_t attentionNumberSlot = 3;

/// softmax(scale Q Kᵀ) V, for each head of each item. One tensor may hold the queries, the keys and the values.
struct Attention {
    Index items = 0;
    Index heads = 0;
    Index queries = 0;
    Index keys = 0;
    Index width = 0;                     ///< of one head's queries, keys and values
    double scale = 1;                    ///< of the scores
    std::array<HeadStrides, 4> strides;  ///< of the queries, keys, values and result
    Mask mask = Mask::none;
    float keep = 1;    ///< the share of the weights that dropout keeps
    Index stream = 0;  ///< of its random numbers

    bool drops() const { return keep < 1; }
    Index keysSeenBy(Index query, Index position = 0) const {
        return mask == Mask::none ? keys : std::min(position + query + 1, keys);
    }

    /// As dropout counts the weights. `matrix` counts the heads of all items.
    std::uint32_t firstWeightOf(Index matrix, Index query) const {
        return static_cast<std::uint32_t>((matrix * queries + query) * keys);
    }
};

}  // namespace tensordyno
