#include "engine/backends/vulkan/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/system/host.h"
#include "engine/system/platform.h"

namespace tensordyno::vulkan {
namespace {

constexpr Index stagingBytes = 32 << 20;

Owned<VkDevice> createDevice(const Adapter& adapter) {
    const bool hasMatrices = !adapter.target.matrixUnits.empty();
    const auto has = [](const std::vector<kernels::MatrixUnit>& units, Precision factors) {
        return std::ranges::count(units, factors, &kernels::MatrixUnit::factors) > 0;
    };
    const bool hasBfloatMatrices = has(adapter.target.matrixUnits, Precision::bf16);
    const bool hasFloat8Matrices = has(adapter.byteMatrixUnits, Precision::fp8);
    const bool spansBlocks = std::ranges::any_of(adapter.target.matrixUnits, &kernels::MatrixUnit::spansBlocks);
    std::vector<const char*> extensions;
    if (adapter.reportsBudget) extensions.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    if (hasMatrices) extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    if (spansBlocks) extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
    if (hasBfloatMatrices) extensions.push_back(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
    if (hasFloat8Matrices) extensions.push_back(VK_EXT_SHADER_FLOAT8_EXTENSION_NAME);

    const VkPhysicalDeviceFeatures features{.shaderFloat64 = adapter.hasDoubles ? VK_TRUE : VK_FALSE};
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = adapter.queueFamily,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                            .queueCreateInfoCount = 1,
                            .pQueueCreateInfos = &queue,
                            .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                            .ppEnabledExtensionNames = extensions.data(),
                            .pEnabledFeatures = &features};
    VkPhysicalDeviceVulkan12Features features12{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .storageBuffer8BitAccess = adapter.storesBytes ? VK_TRUE : VK_FALSE,
        .shaderFloat16 = adapter.hasHalves ? VK_TRUE : VK_FALSE,
        .shaderInt8 = has(adapter.byteMatrixUnits, Precision::int8) ? VK_TRUE : VK_FALSE,
        .bufferDeviceAddress = VK_TRUE,
        .vulkanMemoryModel = hasMatrices ? VK_TRUE : VK_FALSE};
    VkPhysicalDeviceVulkan13Features features13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                                .subgroupSizeControl = hasMatrices ? VK_TRUE : VK_FALSE,
                                                .computeFullSubgroups = hasMatrices ? VK_TRUE : VK_FALSE,
                                                .shaderIntegerDotProduct = adapter.hasByteDots ? VK_TRUE : VK_FALSE,
                                                .maintenance4 = spansBlocks ? VK_TRUE : VK_FALSE};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrices2{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
        .cooperativeMatrixWorkgroupScope = VK_TRUE,
        .cooperativeMatrixFlexibleDimensions = VK_TRUE,
        .cooperativeMatrixPerElementOperations = VK_TRUE,
        .cooperativeMatrixTensorAddressing = VK_TRUE};
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloats{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
        .shaderBFloat16Type = VK_TRUE,
        .shaderBFloat16CooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceShaderFloat8FeaturesEXT float8s{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT,
        .shaderFloat8 = VK_TRUE,
        .shaderFloat8CooperativeMatrix = VK_TRUE};
    chain(info, features12);
    if (hasMatrices || adapter.hasByteDots) chain(info, features13);
    if (hasMatrices) chain(info, matrices);
    if (spansBlocks) chain(info, matrices2);
    if (hasBfloatMatrices) chain(info, bfloats);
    if (hasFloat8Matrices) chain(info, float8s);
    VkDevice device = VK_NULL_HANDLE;
    check(vkCreateDevice(adapter.handle, &info, nullptr, &device), "opening the device");
    return {device, [](VkDevice owned) { vkDestroyDevice(owned, nullptr); }};
}

/// A card's own memory is its largest heap; spilling beyond it would silently measure the bus instead.
bool usesHeap(const Adapter& adapter, std::size_t index) {
    const Heap& heap = adapter.heaps[index];
    return adapter.info.sharedMemory || (heap.isOnDevice && heap.bytes == adapter.info.memoryBytes);
}

}  // namespace

Gpu::Gpu(Adapter adapter) : adapter_(std::move(adapter)), device_(createDevice(adapter_)) {
    vkGetDeviceQueue(device(), adapter_.queueFamily, 0, &queue_);
    pool_ = create(device(), vkCreateCommandPool, vkDestroyCommandPool,
                   {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = adapter_.queueFamily});
    for (Owned<VkFence>& fence : fences_)
        fence = create(device(), vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    staging_ = allocate(stagingBytes, true);
}

Index Gpu::budgetBytes() const {
    VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    if (adapter_.reportsBudget) chain(memory, budget);
    vkGetPhysicalDeviceMemoryProperties2(adapter_.handle, &memory);
    Index bytes = 0;
    for (std::size_t heap = 0; heap < adapter_.heaps.size(); ++heap) {
        if (!usesHeap(adapter_, heap)) continue;
        // The driver needs some for pipelines and commands; and without a budget, so does the desktop.
        const Index unused = static_cast<Index>(budget.heapBudget[heap]) - static_cast<Index>(budget.heapUsage[heap]);
        bytes += adapter_.reportsBudget ? std::max<Index>(unused, 0) / 100 * 97 : adapter_.heaps[heap].bytes / 100 * 80;
    }
    return adapter_.info.sharedMemory ? sharedMemoryBudget(bytes) : bytes;
}

std::vector<std::uint32_t> Gpu::memoryTypesFor(const VkMemoryRequirements& needs, bool isStaging) const {
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(adapter_.handle, &memory);
    const VkMemoryPropertyFlags needed =
        isStaging ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    const VkMemoryPropertyFlags preferred =
        isStaging ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    const VkMemoryPropertyFlags special = VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
    std::vector<std::uint32_t> types;
    for (std::uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
        const VkMemoryType& type = memory.memoryTypes[index];
        if ((needs.memoryTypeBits >> index & 1U) != 0 && needs.size <= memory.memoryHeaps[type.heapIndex].size &&
            (type.propertyFlags & (needed | special)) == needed && (isStaging || usesHeap(adapter_, type.heapIndex)))
            types.push_back(index);
    }
    std::ranges::sort(types, {}, [&](std::uint32_t index) {
        return std::pair((memory.memoryTypes[index].propertyFlags & preferred) == 0, index);
    });
    return types;
}

std::unique_ptr<Allocation> Gpu::allocate(Index bytes) const { return allocate(bytes, false); }

std::unique_ptr<Allocation> Gpu::allocate(Index bytes, bool isStaging) const {
    const std::string action = "allocating " + formatBytes(bytes);
    if (!isStaging && bytes > adapter_.largestBufferBytes) check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action);
    constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                         VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                         VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    auto result = std::make_unique<Allocation>();
    result->buffer = create(
        device(), vkCreateBuffer, vkDestroyBuffer,
        {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = static_cast<VkDeviceSize>(bytes), .usage = usage},
        action);
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device(), result->buffer.get(), &needs);

    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkResult outcome = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (const std::uint32_t type : memoryTypesFor(needs, isStaging)) {
        const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
        outcome = vkAllocateMemory(device(), &info, nullptr, &memory);
        if (outcome == VK_SUCCESS) break;
    }
    check(outcome, action);
    result->memory = own(device(), memory, vkFreeMemory);
    check(vkBindBufferMemory(device(), result->buffer.get(), memory, 0), action);
    const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = result->buffer.get()};
    result->address = vkGetBufferDeviceAddress(device(), &address);
    if (isStaging)
        check(vkMapMemory(device(), memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&result->mapped)), action);
    return result;
}

void Gpu::copy(Way way, const Allocation& host, const Region& region) const {
    const bool uploads = way == Way::upload;
    const auto offset = static_cast<VkDeviceSize>(region.offset);
    const VkBufferCopy range{uploads ? 0 : offset, uploads ? offset : 0, static_cast<VkDeviceSize>(region.bytes)};
    VkBuffer onHost = host.buffer.get();
    VkBuffer onDevice = Allocation::of(region).buffer.get();
    transfer([&](VkCommandBuffer commands) {
        vkCmdCopyBuffer(commands, uploads ? onHost : onDevice, uploads ? onDevice : onHost, 1, &range);
    });
}

void Gpu::upload(const Region& region, std::span<const std::byte> bytes) const {
    for (Index done = 0; done < std::ssize(bytes); done += stagingBytes) {
        const Index count = std::min(std::ssize(bytes) - done, stagingBytes);
        copyInParallel(bytes.subspan(done, count), staging_->mapped);
        copy(Way::upload, *staging_, {region.buffer, region.offset + done, count});
    }
}

void Gpu::download(const Region& region, std::span<std::byte> bytes) const {
    for (Index done = 0; done < std::ssize(bytes); done += stagingBytes) {
        const Index count = std::min(std::ssize(bytes) - done, stagingBytes);
        copy(Way::download, *staging_, {region.buffer, region.offset + done, count});
        copyInParallel({staging_->mapped, static_cast<std::size_t>(count)}, bytes.data() + done);
    }
}

void Gpu::fill(const Region& region, std::uint32_t word) const {
    transfer([&](VkCommandBuffer commands) {
        vkCmdFillBuffer(commands, Allocation::of(region).buffer.get(), region.offset, region.bytes, word);
    });
}

void Gpu::transfer(const std::function<void(VkCommandBuffer)>& record) const {
    const Owned<VkCommandBuffer> commands = beginCommands();
    recordFullBarrier(commands.get());
    record(commands.get());
    recordFullBarrier(commands.get());
    check(vkEndCommandBuffer(commands.get()), "copying memory");
    execute({&commands, 1}, "copying memory");
}

Owned<VkCommandBuffer> Gpu::beginCommands() const {
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_.get(), .commandBufferCount = 1};
    VkCommandBuffer handle = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(device(), &info, &handle), "recording commands");
    Owned<VkCommandBuffer> commands(
        handle, [this](VkCommandBuffer owned) { vkFreeCommandBuffers(device(), pool_.get(), 1, &owned); });
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(handle, &begin), "recording commands");
    return commands;
}

void Gpu::execute(std::span<const Owned<VkCommandBuffer>> commands, std::string_view action) const {
    for (std::size_t turn = 0; turn < commands.size() + fences_.size(); ++turn) {
        VkFence fence = fences_.at(turn % fences_.size()).get();
        if (turn >= fences_.size()) {
            check(vkWaitForFences(device(), 1, &fence, VK_TRUE, std::numeric_limits<std::uint64_t>::max()), action);
            check(vkResetFences(device(), 1, &fence), action);
        }
        if (turn >= commands.size()) continue;
        VkCommandBuffer handle = commands[turn].get();
        const VkSubmitInfo info{
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &handle};
        check(vkQueueSubmit(queue_, 1, &info, fence), action);
    }
}

void recordFullBarrier(VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                         nullptr);
}

}  // namespace tensordyno::vulkan
