#include <fmt/format.h>

#include <algorithm>

#include "engine/backends/vulkan/adapter.h"

namespace tensordyno::vulkan {
namespace {

/// It translates to another API, and knows neither the card's address nor the UUID that its own driver gives it.
bool isLayered(const Adapter& adapter) { return adapter.driverId == VK_DRIVER_ID_MESA_DOZEN; }

/// Remote Desktop, or a manifest that is installed twice, makes one driver list a card twice.
bool isListedAgain(const Adapter& first, const Adapter& second) {
    return first.info.pciAddress && first.info.pciAddress == second.info.pciAddress &&
           first.info.uuid == second.info.uuid;
}

bool isSameCard(const Adapter& first, const Adapter& second) {
    if (first.info.pciAddress && second.info.pciAddress && first.info.pciAddress != second.info.pciAddress)
        return false;
    if (first.driverId == second.driverId) return false;  // some drivers give all their cards one UUID
    if (first.info.pciAddress && second.info.pciAddress) return true;
    return first.info.uuid == second.info.uuid || (isLayered(second) && first.vendorAndModel == second.vendorAndModel);
}

// A device that shares the host's memory may report it as a small heap of its own and a large one besides.
Index usableMemory(const Adapter& adapter) {
    Index bytes = 0;
    for (const Heap& heap : adapter.heaps) {
        bytes = adapter.info.sharedMemory ? bytes + heap.bytes : std::max(bytes, heap.isOnDevice ? heap.bytes : 0);
    }
    return bytes;
}

}  // namespace

void identifyAdapters(std::vector<Adapter>& adapters) {
    std::ranges::sort(adapters, {}, [](const Adapter& adapter) {
        return std::tuple(adapter.info.kind == DeviceKind::software, isLayered(adapter), adapter.info.kind,
                          adapter.info.pciAddress, adapter.driverId, adapter.info.uuid, adapter.info.name);
    });
    for (std::size_t index = 0; index < adapters.size(); ++index) {
        Adapter& adapter = adapters[index];
        const auto earlier = std::span(adapters).first(index);
        const auto twin = std::ranges::find_if(earlier, [&](const Adapter& other) {
            const auto isTaken = [&](const Adapter& third) {
                return third.driverId == adapter.driverId && third.info.physical == other.info.physical;
            };
            return isListedAgain(other, adapter) ||
                   (isSameCard(other, adapter) && std::ranges::none_of(earlier, isTaken));
        });
        adapter.info.id = fmt::format("vulkan:{}", index);
        adapter.info.physical = twin == earlier.end() ? adapter.info.id : twin->info.physical;
        adapter.info.memoryBytes = usableMemory(adapter);
    }
}

}  // namespace tensordyno::vulkan
