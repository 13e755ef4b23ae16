#include "engine/backends/vulkan/recorded_pass.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace tensordyno::vulkan {
namespace {

std::uint64_t addressOf(const Region& region) { return Allocation::of(region).address + region.offset; }

void recordComputeBarrier(VkCommandBuffer buffer) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
                         &barrier, 0, nullptr, 0, nullptr);
}

class RecordedPass final : public Pass {
public:
    RecordedPass(const Gpu& gpu, Pipelines& pipelines, std::vector<Command> commands, std::string action)
        : gpu_(gpu), pipelines_(pipelines), action_(std::move(action)) {
        std::vector<const kernels::Source*> sources;
        sources.reserve(commands.size());
        for (const Command& command : commands) sources.push_back(&command.dispatch.source);
        pipelines.prepare(sources);
        uploadArguments(commands);
        bindArguments();
        if (gpu.adapter().timestampBits > 0) {
            timestamps_ = create(gpu.device(), vkCreateQueryPool, vkDestroyQueryPool,
                                 {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 2});
        }
        record(commands);
    }

    std::optional<double> run() override {
        const auto start = std::chrono::steady_clock::now();
        gpu_.execute(buffers_, action_);
        const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
        if (!timestamps_) return std::nullopt;
        std::array<std::uint64_t, 2> ticks{};
        check(vkGetQueryPoolResults(gpu_.device(), timestamps_.get(), 0, 2, sizeof ticks, ticks.data(), sizeof ticks[0],
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
              action_);
        const double seconds = secondsBetween(gpu_.adapter(), ticks[0], ticks[1]);
        // Between submissions a driver may reset its counter, which looks like a wrap.
        return buffers_.size() > 1 ? std::min(seconds, wall.count()) : seconds;
    }

private:
    void uploadArguments(std::vector<Command>& commands) {
        std::vector<std::byte> bytes;
        for (Command& command : commands) {
            const std::vector<std::byte>& own = command.dispatch.arguments;
            if (std::ssize(own) > kernels::mostArgumentBytes) throw std::logic_error("a kernel has too many arguments");
            command.argumentOffset = static_cast<std::uint32_t>(bytes.size());
            bytes.insert(bytes.end(), own.begin(), own.end());
            bytes.resize(roundUp(std::ssize(bytes), gpu_.adapter().uniformAlignment));
        }
        arguments_ = gpu_.allocate(std::ssize(bytes) + kernels::mostArgumentBytes);
        gpu_.upload({arguments_.get(), 0, std::ssize(bytes)}, bytes);
    }

    void bindArguments() {
        constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
        const VkDescriptorPoolSize size{type, 1};
        descriptors_ = create(gpu_.device(), vkCreateDescriptorPool, vkDestroyDescriptorPool,
                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                               .maxSets = 1,
                               .poolSizeCount = 1,
                               .pPoolSizes = &size});
        VkDescriptorSetLayout layout = pipelines_.setLayout();
        const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                               descriptors_.get(), 1, &layout};
        check(vkAllocateDescriptorSets(gpu_.device(), &info, &set_), "recording commands");
        const VkDescriptorBufferInfo buffer{arguments_->buffer.get(), 0, kernels::mostArgumentBytes};
        const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         .dstSet = set_,
                                         .descriptorCount = 1,
                                         .descriptorType = type,
                                         .pBufferInfo = &buffer};
        vkUpdateDescriptorSets(gpu_.device(), 1, &write, 0, nullptr);
    }

    VkCommandBuffer current() const { return buffers_.back().get(); }

    void record(const std::vector<Command>& commands) {
        buffers_.push_back(gpu_.beginCommands());
        recordFullBarrier(current());
        if (timestamps_) {
            vkCmdResetQueryPool(current(), timestamps_.get(), 0, 2);
            vkCmdWriteTimestamp(current(), VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, timestamps_.get(), 0);
        }
        double seconds = 0;
        for (const Command& command : commands) {
            // A barrier orders all that was submitted before it, in whichever command buffer.
            if (command.dispatch.afterBarrier) recordComputeBarrier(current());
            for (const kernels::Cut& cut :
                 kernels::cutDispatch(command.dispatch.blocks, command.seconds, gpu_.adapter().blocksPerDispatch)) {
                if (seconds > 0 && seconds + cut.seconds > secondsPerSubmission) {
                    check(vkEndCommandBuffer(current()), "recording commands");
                    buffers_.push_back(gpu_.beginCommands());
                    seconds = 0;
                }
                recordCut(command, cut);
                seconds += cut.seconds;
            }
        }
        if (timestamps_) vkCmdWriteTimestamp(current(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), 1);
        check(vkEndCommandBuffer(current()), "recording commands");
    }

    void recordCut(const Command& command, const kernels::Cut& cut) const {
        const auto firstBlock = static_cast<std::uint32_t>(cut.firstBlock);
        vkCmdBindPipeline(current(), VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.pipelineFor(command.dispatch.source));
        vkCmdBindDescriptorSets(current(), VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1, &set_, 1,
                                &command.argumentOffset);
        vkCmdPushConstants(current(), pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof firstBlock,
                           &firstBlock);
        vkCmdDispatch(current(), static_cast<std::uint32_t>(cut.blocks), 1, 1);
    }

    const Gpu& gpu_;
    const Pipelines& pipelines_;
    std::string action_;
    std::unique_ptr<Allocation> arguments_;
    Owned<VkDescriptorPool> descriptors_;
    VkDescriptorSet set_ = VK_NULL_HANDLE;
    Owned<VkQueryPool> timestamps_;
    std::vector<Owned<VkCommandBuffer>> buffers_;
};

}  // namespace

std::vector<Command> listCommands(std::span<const Launch> launches, const kernels::Target& target) {
    std::vector<Command> commands;
    for (const Launch& launch : launches) {
        std::vector<kernels::Dispatch> dispatches =
            kernels::planDispatches(*launch.step, launch.candidate, target, kernels::addressesOf(launch, addressOf));
        dispatches.front().afterBarrier = launch.afterBarrier;
        for (kernels::Dispatch& dispatch : dispatches) {
            const double seconds = launch.expectedSeconds * dispatch.shareOfTime;
            commands.push_back({std::move(dispatch), seconds});
        }
    }
    return commands;
}

std::unique_ptr<Pass> recordPass(const Gpu& gpu, Pipelines& pipelines, std::vector<Command> commands,
                                 std::string action) {
    return std::make_unique<RecordedPass>(gpu, pipelines, std::move(commands), std::move(action));
}

}  // namespace tensordyno::vulkan
