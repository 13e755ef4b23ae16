#include "engine/compile/occupancy.h"

#include <algorithm>

namespace tensordyno {
namespace {

/// Calls visit(node, isInside) for the fewest nodes whose steps make up the life, and for the nodes above them.
template <class Visit>
void descend(std::size_t node, Life own, Life life, const Visit& visit) {
    if (life.last < own.first || own.last < life.first) return;
    const bool isInside = life.first <= own.first && own.last <= life.last;
    visit(node, isInside);
    if (isInside) return;
    const std::size_t middle = (own.first + own.last) / 2;
    descend(node + 1, {own.first, middle}, life, visit);
    descend(node + 2 * (middle - own.first + 1), {middle + 1, own.last}, life, visit);
}

}  // namespace

void ByteRanges::add(Index offset, Index bytes) {
    if (bytes == 0) return;
    auto range = ends_.upper_bound(offset);
    if (range != ends_.begin() && std::prev(range)->second >= offset) {
        --range;
    } else {
        range = ends_.emplace_hint(range, offset, offset);
    }
    range->second = std::max(range->second, offset + bytes);
    for (auto next = std::next(range); next != ends_.end() && next->first <= range->second; next = ends_.erase(next))
        range->second = std::max(range->second, next->second);
}

Index ByteRanges::nextGap(Index offset, Index bytes) const {
    if (bytes == 0) return offset;
    auto range = ends_.upper_bound(offset);
    if (range != ends_.begin()) offset = std::max(offset, std::prev(range)->second);
    for (; range != ends_.end() && range->first < offset + bytes; ++range) offset = range->second;
    return offset;
}

void Occupancy::take(Life life, Index offset, Index bytes) {
    descend(0, whole_, life, [&](std::size_t node, bool isInside) {
        nodes_[node].sometimes.add(offset, bytes);
        if (isInside) nodes_[node].throughout.add(offset, bytes);
    });
}

Index Occupancy::lowestFreeOffset(Life life, Index bytes) const {
    std::vector<const ByteRanges*> taken;
    descend(0, whole_, life, [&](std::size_t node, bool isInside) {
        taken.push_back(isInside ? &nodes_[node].sometimes : &nodes_[node].throughout);
    });
    Index offset = 0;
    for (Index before = -1; offset != before;) {
        before = offset;
        for (const ByteRanges* ranges : taken) offset = ranges->nextGap(offset, bytes);
    }
    return offset;
}

}  // namespace tensordyno
