// Thin helpers over Vulkan's C interface. Its C++ header would cost more build time than all of this backend.
#pragma once

#include <vulkan/vulkan_core.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace tensordyno::vulkan {

/// Throws a TestFailure whose status suits the error. `action` continues "while ...".
void check(VkResult result, std::string_view action);

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

template <class Handle>
using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

template <class Handle>
Owned<Handle> own(VkDevice device, Handle handle, Destroy<Handle> destroy) {
    return {handle, [=](Handle owned) { destroy(device, owned, nullptr); }};
}

template <class Info, class Handle>
Owned<Handle> create(VkDevice device, VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                     Destroy<Handle> destroy, const std::type_identity_t<Info>& info,
                     std::string_view action = "setting up") {
    Handle handle{};
    check(make(device, &info, nullptr, &handle), action);
    return own(device, handle, destroy);
}

/// Vulkan's two-call enumeration. Items start as copies of `blank`, for their sType.
template <class Item, class Query>
std::vector<Item> enumerate(Query query, const Item& blank = {}) {
    std::uint32_t count = 0;
    query(&count, nullptr);
    std::vector<Item> items(count, blank);
    query(&count, items.data());
    items.resize(count);
    return items;
}

/// Links a structure into the pNext chain that starts at `first`.
template <class First, class Next>
void chain(First& first, Next& next) {
    next.pNext = const_cast<void*>(first.pNext);
    first.pNext = &next;
}

}  // namespace tensordyno::vulkan
