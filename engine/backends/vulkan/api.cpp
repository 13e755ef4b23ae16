#include "engine/backends/vulkan/api.h"

#include <fmt/format.h>

#include "engine/compile/device.h"

namespace tensordyno::vulkan {

void check(VkResult result, std::string_view action) {
    if (result >= VK_SUCCESS) return;
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
        throw TestFailure(
            Status::outOfMemory,
            fmt::format(
                "The driver ran out of memory while {}. Close other programs that use the GPU, or try a smaller batch.",
                action));
    }
    if (result == VK_ERROR_DEVICE_LOST) {
        throw TestFailure(
            Status::crashed,
            fmt::format("Device lost while {}. Undo any overclocking, check the cooling, or try another driver.",
                        action));
    }
    throw TestFailure(Status::crashed,
                      fmt::format("The Vulkan driver failed with error {} while {}. Try another driver version.",
                                  static_cast<int>(result), action));
}

}  // namespace tensordyno::vulkan
