#pragma once

#include <filesystem>
#include <map>

#include "engine/backends/vulkan/gpu.h"

namespace tensordyno::vulkan {

/// A kernel's whole text, for that adapter.
std::string glslOf(const kernels::Source& source, const Adapter& adapter);
std::vector<std::uint32_t> spirvOf(const kernels::Source& source, const Adapter& adapter,
                                   const std::filesystem::path& cacheDirectory);

/// The compiled kernels of one device. All have the same layout: their arguments in a uniform buffer at a dynamic
/// offset, since they outgrow the 128 bytes of push constants, and their first block as a push constant.
class Pipelines {
public:
    Pipelines(const Gpu& gpu, std::filesystem::path cacheDirectory);

    /// Compiles the missing ones in parallel.
    void prepare(const std::vector<const kernels::Source*>& sources);

    VkPipeline pipelineFor(const kernels::Source& source) const { return compiled_.at(source).get(); }
    VkPipelineLayout layout() const { return layout_.get(); }
    VkDescriptorSetLayout setLayout() const { return setLayout_.get(); }

private:
    Owned<VkPipeline> compile(const kernels::Source& source) const;

    const Gpu& gpu_;
    std::filesystem::path cacheDirectory_;
    Owned<VkDescriptorSetLayout> setLayout_;
    Owned<VkPipelineLayout> layout_;
    std::map<kernels::Source, Owned<VkPipeline>> compiled_;
};

}  // namespace tensordyno::vulkan
