#pragma once

#include <functional>
#include <iterator>
#include <list>
#include <vector>

namespace tensordyno {

/// libstdc++ 12's own calls a deprecated function, which Clang takes for an error.
template <class Item, class Order, class Key = std::identity>
void stableSort(std::vector<Item>& items, Order comesBefore, Key keyOf = {}) {
    std::list<Item> sorted(std::move_iterator(items.begin()), std::move_iterator(items.end()));
    sorted.sort([&](const Item& first, const Item& second) {
        return comesBefore(std::invoke(keyOf, first), std::invoke(keyOf, second));
    });
    items.assign(std::move_iterator(sorted.begin()), std::move_iterator(sorted.end()));
}

}  // namespace tensordyno
