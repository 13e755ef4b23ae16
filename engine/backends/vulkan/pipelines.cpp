#include "engine/backends/vulkan/pipelines.h"

#include <fmt/format.h>

#include "engine/backends/vulkan/glsl.h"
#include "engine/kernels/compiled_kernels.h"

namespace tensordyno::vulkan {

std::string glslOf(const kernels::Source& source, const Adapter& adapter) {
    return fmt::format(
        "#version 460\n#define HAS_FLOAT16 {:d}\n#define ROUNDS_HALVES_TO_NEAREST {:d}\n#define KEEPS_SUBNORMAL_HALVES "
        "{:d}\n"
        "#define KEEPS_NANS {:d}\n{}{}{}",
        adapter.hasHalves, adapter.roundsHalvesToNearest, adapter.keepsSubnormalHalves, adapter.keepsNans,
        source.definitions, kernelTexts().at("prelude.glsl"), source.body);
}

std::vector<std::uint32_t> spirvOf(const kernels::Source& source, const Adapter& adapter,
                                   const std::filesystem::path& cacheDirectory) {
    // SwiftShader crashes on a struct that holds an address and is passed by value. Drivers do their own optimising.
    const bool optimises = adapter.driverId == VK_DRIVER_ID_GOOGLE_SWIFTSHADER;
    return roundingLikeHalves(compileGlsl(glslOf(source, adapter), cacheDirectory, optimises),
                              adapter.widthsRoundedLikeHalves);
}

Pipelines::Pipelines(const Gpu& gpu, std::filesystem::path cacheDirectory)
    : gpu_(gpu), cacheDirectory_(std::move(cacheDirectory)) {
    const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                               VK_SHADER_STAGE_COMPUTE_BIT};
    setLayout_ = create(
        gpu.device(), vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding});
    VkDescriptorSetLayout set = setLayout_.get();
    const VkPushConstantRange firstBlock{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(std::uint32_t)};
    layout_ = create(gpu.device(), vkCreatePipelineLayout, vkDestroyPipelineLayout,
                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                      .setLayoutCount = 1,
                      .pSetLayouts = &set,
                      .pushConstantRangeCount = 1,
                      .pPushConstantRanges = &firstBlock});
}

void Pipelines::prepare(const std::vector<const kernels::Source*>& sources) {
    kernels::compileMissing(compiled_, sources, [this](const kernels::Source& source) { return compile(source); });
}

Owned<VkPipeline> Pipelines::compile(const kernels::Source& source) const {
    const Adapter& adapter = gpu_.adapter();
    const std::vector<std::uint32_t> code = spirvOf(source, adapter, cacheDirectory_);
    const Owned<VkShaderModule> module = create(gpu_.device(), vkCreateShaderModule, vkDestroyShaderModule,
                                                {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                 .codeSize = code.size() * sizeof(std::uint32_t),
                                                 .pCode = code.data()});

    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = module.get(),
                                               .pName = "main"},
                                     .layout = layout()};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO};
    if (source.usesMatrixUnit) {
        width.requiredSubgroupSize = static_cast<std::uint32_t>(adapter.target.matrixUnits.front().lanes);
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        chain(info.stage, width);
    }
    VkPipeline pipeline = VK_NULL_HANDLE;
    const VkResult result = vkCreateComputePipelines(gpu_.device(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    // The device is unharmed when its compiler gives up, so the tuner can go on with another kernel.
    if (result == VK_ERROR_UNKNOWN || result == VK_ERROR_INITIALIZATION_FAILED) {
        throw TestFailure(Status::unsupported,
                          "The Vulkan driver could not compile a kernel. Try another driver version.");
    }
    check(result, "compiling a kernel");
    return own(gpu_.device(), pipeline, vkDestroyPipeline);
}

}  // namespace tensordyno::vulkan
