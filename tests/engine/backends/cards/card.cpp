// The linker puts two functions of this file between the product and Vulkan, to ask the driver for its statistics.
#include "tests/engine/backends/cards/card.h"

#include "engine/backends/vulkan/pipelines.h"

namespace tensordyno::testing {
namespace {

using vulkan::enumerate;

VkPipelineCreateFlags& wantedDetails() {
    static VkPipelineCreateFlags flags = 0;
    return flags;
}

const vulkan::Gpu& gpu() {
    static const auto* const only = new vulkan::Gpu(card());  // never closed, since its driver may be unloaded first
    return *only;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it makes a name
#define DEVICE_FUNCTION(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(gpu().device(), #name))

std::uint64_t spillsIn(const VkPipelineExecutableInfoKHR& code) {
    const auto query = DEVICE_FUNCTION(vkGetPipelineExecutableStatisticsKHR);
    for (const auto& statistic :
         enumerate<VkPipelineExecutableStatisticKHR>([&](auto... list) { query(gpu().device(), &code, list...); },
                                                     {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR})) {
        const std::string_view name = statistic.name;
        if (name == "Spilled VGPRs" || name == "Spills") return statistic.value.u64;
    }
    throw std::runtime_error("the driver does not count spills");
}

std::string assemblyIn(const VkPipelineExecutableInfoKHR& code) {
    const auto query = DEVICE_FUNCTION(vkGetPipelineExecutableInternalRepresentationsKHR);
    auto forms = enumerate<VkPipelineExecutableInternalRepresentationKHR>(
        [&](auto... list) { query(gpu().device(), &code, list...); },
        {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR});
    std::string text;
    for (auto& form : forms) {
        if (!std::string_view(form.name).ends_with("Assembly")) continue;
        text.resize(form.dataSize);
        form.pData = text.data();
    }
    auto count = static_cast<std::uint32_t>(forms.size());
    query(gpu().device(), &code, &count, forms.data());
    return text;
}

template <VkPipelineCreateFlags Details>
VkPipelineExecutableInfoKHR compile(const kernels::Source& source) {
    // They are kept, since the stand-in for AMD's kernel driver never gets memory back that is freed.
    static auto* const pipelines = new vulkan::Pipelines(gpu(), {});
    wantedDetails() = Details;
    pipelines->prepare({&source});
    return {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipelines->pipelineFor(source)};
}

std::uint64_t countOf(std::string_view text, std::string_view word) {
    std::uint64_t count = 0;
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
    return count;
}

/// A loop of Intel's runs from a label to the `while` that names it.
std::optional<std::uint64_t> spillsInMainLoop(const std::string& assembly) {
    const std::string_view products = countOf(assembly, "dpas") > 0 ? "dpas" : "mad(";
    std::optional<std::uint64_t> most;
    for (std::size_t end = assembly.find("while("); end != std::string::npos; end = assembly.find("while(", end + 1)) {
        const std::size_t name = assembly.find("LABEL", end);
        const std::string label = assembly.substr(name, assembly.find_first_not_of("LABE0123456789", name) - name);
        const std::size_t start = assembly.find("\n" + label + ":");
        const std::string_view loop = std::string_view(assembly).substr(start, end - start);
        if (countOf(loop, products) > 0) most = std::max(most.value_or(0), countOf(loop, "surface_state_index"));
    }
    return most;
}

}  // namespace

const vulkan::Adapter& card() {
    static const vulkan::Adapter only = [] {
        std::vector<vulkan::Adapter> adapters = vulkan::queryAdapters(vulkan::createInstance().release());
        vulkan::identifyAdapters(adapters);
        return adapters.at(0);
    }();
    return only;
}

Spills spillsOf(const kernels::Source& source) {
    const std::uint64_t all = spillsIn(compile<VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR>(source));
    if (all == 0 || card().info.maker != Maker::intel) return {all, all};
    return {all, spillsInMainLoop(assemblyOf(source)).value_or(0)};
}

std::string assemblyOf(const kernels::Source& source) {
    return assemblyIn(compile<VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR>(source));
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker's names
extern "C" {

decltype(vkCreateDevice) __real_vkCreateDevice;
decltype(vkCreateComputePipelines) __real_vkCreateComputePipelines;

VkResult __wrap_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                               const VkAllocationCallbacks* allocator, VkDevice* device) {
    VkDeviceCreateInfo info = *given;
    std::vector extensions(info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount);
    extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
    info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR feature{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
    vulkan::chain(info, feature);
    return __real_vkCreateDevice(physical, &info, allocator, device);
}

VkResult __wrap_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, std::uint32_t /*one*/,
                                         const VkComputePipelineCreateInfo* given,
                                         const VkAllocationCallbacks* allocator, VkPipeline* pipeline) {
    VkComputePipelineCreateInfo info = *given;
    info.flags |= wantedDetails();
    return __real_vkCreateComputePipelines(device, cache, 1, &info, allocator, pipeline);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace tensordyno::testing
