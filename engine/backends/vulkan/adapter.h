#pragma once

#include <optional>

#include "engine/backends/vulkan/api.h"
#include "engine/kernels/portable.h"

namespace tensordyno::vulkan {

struct Heap {
    Index bytes = 0;
    bool isOnDevice = false;
};

/// A physical device as one driver presents it, in plain values.
struct Adapter {
    VkPhysicalDevice handle = VK_NULL_HANDLE;
    DeviceInfo info;
    std::optional<std::string> obstacle;  ///< why it cannot be used

    VkDriverId driverId{};
    std::pair<std::uint32_t, std::uint32_t> vendorAndModel;
    std::vector<Heap> heaps;

    kernels::Target target;
    Index blocksPerDispatch = 0;
    Index largestBufferBytes = 0;
    Index uniformAlignment = 0;
    std::uint32_t queueFamily = 0;
    std::uint32_t timestampBits = 0;
    double secondsPerTick = 0;

    bool hasHalves = false;  ///< as a type of its shaders. Without it, kernels convert by hand
    bool roundsHalvesToNearest = false;
    std::vector<std::uint32_t> widthsRoundedLikeHalves;  ///< which a shader must then ask it of too
    bool keepsSubnormalHalves = false;
    bool keepsNans = false;  ///< and infinities, in 32 bits
    bool storesBytes = false;
    bool reportsBudget = false;

    // Only the peak arithmetic uses these.
    bool hasDoubles = false;
    bool hasByteDots = false;
    std::vector<kernels::MatrixUnit> byteMatrixUnits;  ///< of int8 and fp8
};

/// On RDNA 2 and earlier, AMD's own drivers offer matrices that they only emulate. RDNA 3 brought matrix units,
/// together with dot products of mixed signs.
bool emulatesMatrices(VkDriverId driver, bool hasMixedSignDots);

/// Throws std::runtime_error if there is no Vulkan driver.
Owned<VkInstance> createInstance();

/// In the driver's order, and without ids.
std::vector<Adapter> queryAdapters(VkInstance instance);

/// Puts the adapters in a stable order, the likeliest choice first, and gives each its id, its memory, and a `physical`
/// that it shares with the other routes to the same card.
void identifyAdapters(std::vector<Adapter>& adapters);

std::vector<kernels::PeakInstruction> peakInstructionsOf(const Adapter& adapter);

/// The time between two timestamps, which may have wrapped.
double secondsBetween(const Adapter& adapter, std::uint64_t start, std::uint64_t end);

}  // namespace tensordyno::vulkan
