#pragma once

#include <map>
#include <vector>

#include "engine/graph/shape.h"

namespace tensordyno {

/// A set of bytes, as ranges that neither overlap nor adjoin.
class ByteRanges {
public:
    void add(Index offset, Index bytes);

    /// The lowest offset, from this one on, at which so many bytes lie outside the set.
    Index nextGap(Index offset, Index bytes) const;

private:
    std::map<Index, Index> ends_;  // by their starts
};

/// Steps of a pass, both included.
struct Life {
    std::size_t first = 0;
    std::size_t last = 0;
};

/// Which bytes of an arena are taken when. It is a segment tree over the steps, since a recurrent model has tens of
/// thousands of tensors, too many to hold each against all the others.
class Occupancy {
public:
    explicit Occupancy(std::size_t lastStep) : whole_{0, lastStep}, nodes_(2 * lastStep + 1) {}

    void take(Life life, Index offset, Index bytes);
    Index lowestFreeOffset(Life life, Index bytes) const;

private:
    struct Node {
        ByteRanges throughout;  ///< taken in all of the node's steps, but not in all of its parent's
        ByteRanges sometimes;   ///< those of this node and of all below it
    };

    Life whole_;
    std::vector<Node> nodes_;
};

}  // namespace tensordyno
