#pragma once

#include <array>
#include <span>

#include "engine/backends/vulkan/adapter.h"

namespace tensordyno::vulkan {

/// A buffer with memory of its own. A pass needs only a few arenas, so nothing is suballocated.
struct Allocation final : Buffer {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    VkDeviceAddress address = 0;
    std::byte* mapped = nullptr;

    static const Allocation& of(const Region& region) { return dynamic_cast<const Allocation&>(*region.buffer); }
};

/// A logical device: its queue and its memory.
class Gpu {
public:
    explicit Gpu(Adapter adapter);

    const Adapter& adapter() const { return adapter_; }
    VkDevice device() const { return device_.get(); }
    Index budgetBytes() const;

    std::unique_ptr<Allocation> allocate(Index bytes) const;

    /// Memory of the host's, which the device reaches by itself.
    std::unique_ptr<Allocation> allocateMapped(Index bytes) const { return allocate(bytes, true); }
    void copy(Way way, const Allocation& host, const Region& region) const;

    void upload(const Region& region, std::span<const std::byte> bytes) const;
    void download(const Region& region, std::span<std::byte> bytes) const;
    void fill(const Region& region, std::uint32_t word) const;

    /// A command buffer that is ready to record into.
    Owned<VkCommandBuffer> beginCommands() const;

    /// Submits each on its own, so that the system can take the GPU back between them, and waits for the last. Only
    /// two are queued at a time, since i915's watchdog counts from when a submission is queued.
    void execute(std::span<const Owned<VkCommandBuffer>> commands, std::string_view action) const;

private:
    std::vector<std::uint32_t> memoryTypesFor(const VkMemoryRequirements& needs, bool isStaging) const;
    std::unique_ptr<Allocation> allocate(Index bytes, bool isStaging) const;
    void transfer(const std::function<void(VkCommandBuffer)>& record) const;

    Adapter adapter_;
    Owned<VkDevice> device_;
    VkQueue queue_ = VK_NULL_HANDLE;
    Owned<VkCommandPool> pool_;
    std::array<Owned<VkFence>, 2> fences_;
    std::unique_ptr<Allocation> staging_;
};

/// Orders everything before it against everything after it, the host's reads included.
void recordFullBarrier(VkCommandBuffer commands);

}  // namespace tensordyno::vulkan
