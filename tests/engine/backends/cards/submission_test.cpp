// The linker puts two functions of this file between the product and Vulkan, to count what is queued.
#include <gtest/gtest.h>

#include "engine/backends/vulkan/gpu.h"
#include "tests/engine/backends/cards/card.h"

namespace tensordyno::testing {
namespace {

struct Queue {
    int submitted = 0;
    int awaited = 0;
    int mostAtOnce = 0;
};

Queue& queue() {
    static Queue only;
    return only;
}

TEST(Card, HasTwoSubmissionsQueuedAtMost) {
    static const auto* const gpu = new vulkan::Gpu(card());  // never closed, since its driver may be unloaded first
    std::vector<vulkan::Owned<VkCommandBuffer>> commands;
    for (int count = 0; count < 5; ++count) vkEndCommandBuffer(commands.emplace_back(gpu->beginCommands()).get());
    queue() = {};
    gpu->execute(commands, "doing nothing");
    EXPECT_EQ(queue().mostAtOnce, 2);
    EXPECT_EQ(queue().submitted, 5);
    EXPECT_EQ(queue().awaited, 5);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker's names
extern "C" {

decltype(vkQueueSubmit) __real_vkQueueSubmit;
decltype(vkWaitForFences) __real_vkWaitForFences;

VkResult __wrap_vkQueueSubmit(VkQueue to, std::uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
    queue().mostAtOnce = std::max(queue().mostAtOnce, ++queue().submitted - queue().awaited);
    return __real_vkQueueSubmit(to, count, submissions, fence);
}

VkResult __wrap_vkWaitForFences(VkDevice device, std::uint32_t count, const VkFence* fences, VkBool32 all,
                                std::uint64_t timeout) {
    ++queue().awaited;
    return __real_vkWaitForFences(device, count, fences, all, timeout);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace tensordyno::testing
