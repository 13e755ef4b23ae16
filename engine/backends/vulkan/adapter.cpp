#include "engine/backends/vulkan/adapter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "engine/backends/vulkan/glsl.h"
#include "engine/core/protocol.h"
#include "engine/system/host.h"

namespace tensordyno::vulkan {
namespace {

// Drivers may compute a byte offset from a buffer's address in 32 bits.
constexpr VkDeviceSize addressableBytes = VkDeviceSize{1} << 32U;

using Extensions = std::set<std::string, std::less<>>;

template <class Query>
Extensions extensionsFrom(Query query) {
    Extensions names;
    for (const VkExtensionProperties& extension : enumerate<VkExtensionProperties>(query))
        names.insert(extension.extensionName);
    return names;
}

/// Everything that a Vulkan 1.2 driver says of a device. The structures point at each other, so it is never copied.
struct Report {
    VkPhysicalDeviceProperties2 base{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceVulkan11Properties properties11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceVulkan13Properties properties13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan13Features features13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloats{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
    VkPhysicalDeviceShaderFloat8FeaturesEXT float8s{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT};
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrices2{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
    Extensions extensions;

    Report(VkPhysicalDevice device, std::uint32_t version)
        : extensions(
              extensionsFrom([&](auto... list) { vkEnumerateDeviceExtensionProperties(device, nullptr, list...); })) {
        chain(base, properties11);
        chain(base, properties12);
        chain(features, features12);
        if (version >= VK_API_VERSION_1_3) {
            chain(base, properties13);
            chain(features, features13);
        }
        if (extensions.contains(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) chain(base, pci);
        if (extensions.contains(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) chain(features, matrices);
        if (extensions.contains(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME)) chain(features, matrices2);
        if (extensions.contains(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME)) chain(features, bfloats);
        if (extensions.contains(VK_EXT_SHADER_FLOAT8_EXTENSION_NAME)) chain(features, float8s);
        vkGetPhysicalDeviceProperties2(device, &base);
        vkGetPhysicalDeviceFeatures2(device, &features);
    }
    Report(const Report&) = delete;
    Report& operator=(const Report&) = delete;
    ~Report() = default;
};

/// The variable spares other makers' devices if it names one by its PCI id.
bool areMatricesForbidden(const Report& report) {
    const char* setting = std::getenv(noMatricesVariable);
    if (setting == nullptr) return false;
    return std::ranges::count(gpuVendorIds, setting) == 0 ||
           fmt::format("{:04x}", report.base.properties.vendorID) == setting;
}

bool isIntel(const Report& report) { return makerOfPciVendor(report.base.properties.vendorID) == Maker::intel; }

bool mayUseMatrices(const Report& report) {
    const bool canPinSubgroups = report.features13.subgroupSizeControl != 0 &&
                                 report.features13.computeFullSubgroups != 0 &&
                                 (report.properties13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    const bool hasMixedSignDots = report.properties13.integerDotProduct4x8BitPackedMixedSignednessAccelerated != 0;
    return report.matrices.cooperativeMatrix != 0 && report.features12.vulkanMemoryModel != 0 && canPinSubgroups &&
           !emulatesMatrices(report.properties12.driverID, hasMixedSignDots) && !areMatricesForbidden(report);
}

/// The type's name, and whether matrices may have it.
std::pair<VkComponentTypeKHR, VkBool32> componentOf(Precision factors, const Report& report) {
    switch (factors) {
        case Precision::bf16: return {VK_COMPONENT_TYPE_BFLOAT16_KHR, report.bfloats.shaderBFloat16CooperativeMatrix};
        case Precision::fp8: return {VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT, report.float8s.shaderFloat8CooperativeMatrix};
        case Precision::int8: return {VK_COMPONENT_TYPE_SINT8_KHR, report.features12.shaderInt8};
        default: return {VK_COMPONENT_TYPE_FLOAT16_KHR, report.features12.shaderFloat16};
    }
}

/// Whether blocks of 128 and of 256 threads can hold matrices of that type, in all multiples of 32 that tiles have.
bool spansBlocks(VkInstance instance, VkPhysicalDevice device, const Report& report, VkComponentTypeKHR type) {
    const VkPhysicalDeviceCooperativeMatrix2FeaturesNV& has = report.matrices2;
    if (has.cooperativeMatrixWorkgroupScope == 0 || has.cooperativeMatrixFlexibleDimensions == 0 ||
        has.cooperativeMatrixTensorAddressing == 0 || has.cooperativeMatrixPerElementOperations == 0)
        return false;
    const auto query = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV>(
        vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"));
    std::set<std::uint32_t> threads;
    for (const auto& shape : enumerate<VkCooperativeMatrixFlexibleDimensionsPropertiesNV>(
             [&](auto... list) { query(device, list...); },
             {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV})) {
        if (shape.scope == VK_SCOPE_WORKGROUP_KHR && shape.AType == type && shape.BType == type &&
            shape.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && shape.ResultType == shape.CType &&
            std::max({shape.MGranularity, shape.NGranularity, shape.KGranularity}) <= 32)
            threads.insert(shape.workgroupInvocations);
    }
    return threads.contains(128) && threads.contains(256);
}

std::optional<kernels::MatrixUnit> findMatrixUnit(VkInstance instance, VkPhysicalDevice device, const Report& report,
                                                  Precision factors) {
    const auto [type, hasType] = componentOf(factors, report);
    const VkComponentTypeKHR sums =
        factors == Precision::int8 ? VK_COMPONENT_TYPE_SINT32_KHR : VK_COMPONENT_TYPE_FLOAT32_KHR;
    if (!mayUseMatrices(report) || hasType == 0 || !compilesMatricesOf(factors)) return std::nullopt;
    const auto query = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    if (query == nullptr) return std::nullopt;
    // An Intel subgroup has a fixed amount of registers, so the fewer its lanes, the more each gets.
    const Index lanes = std::clamp(isIntel(report) ? 8U : 32U, report.properties13.minSubgroupSize,
                                   report.properties13.maxSubgroupSize);
    const auto suitsTiles = [](std::uint32_t size) { return size == 8 || size == 16; };
    std::optional<kernels::MatrixUnit> best;
    for (const auto& shape : enumerate<VkCooperativeMatrixPropertiesKHR>(
             [&](auto... list) { query(device, list...); }, {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
        const bool hasTypes =
            shape.AType == type && shape.BType == type && shape.CType == sums && shape.ResultType == sums;
        if (!hasTypes || shape.scope != VK_SCOPE_SUBGROUP_KHR || !suitsTiles(shape.MSize) || !suitsTiles(shape.NSize) ||
            (!isEightBits(factors) && !suitsTiles(shape.KSize)))
            continue;
        if (!best || shape.MSize * shape.NSize * shape.KSize > best->rows * best->columns * best->depth)
            best = {factors, shape.MSize, shape.NSize, shape.KSize, lanes};
    }
    if (best) best->spansBlocks = spansBlocks(instance, device, report, type);
    return best;
}

DeviceKind kindOfDevice(const Report& report) {
    constexpr std::pair<std::uint32_t, std::uint32_t> microsoftBasicRenderer{0x1414, 0x8c};
    const VkPhysicalDeviceProperties& properties = report.base.properties;
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ||
        std::pair(properties.vendorID, properties.deviceID) == microsoftBasicRenderer) {
        return DeviceKind::software;
    }
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? DeviceKind::integratedGpu
                                                                           : DeviceKind::discreteGpu;
}

void describe(Adapter& adapter, const Report& report) {
    DeviceInfo& info = adapter.info;
    info.kind = kindOfDevice(report);
    info.sharedMemory = info.kind != DeviceKind::discreteGpu;
    info.driver = fmt::format("{} {}", report.properties12.driverName, report.properties12.driverInfo);
    info.uuid = fmt::format("{:02x}", fmt::join(report.properties11.deviceUUID, ""));
    if (report.extensions.contains(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
        info.pciAddress =
            formatPciAddress(report.pci.pciDomain, report.pci.pciBus, report.pci.pciDevice, report.pci.pciFunction);
    }
    info.matrixUnits = !adapter.target.matrixUnits.empty();
    if (areMatricesForbidden(report)) info.overrides = settingsOf({noMatricesVariable});
    info.precisions = {Precision::fp32, Precision::fp16};
    info.maker = makerOfPciVendor(report.base.properties.vendorID);
    info.layered = report.properties12.driverID == VK_DRIVER_ID_MESA_DOZEN;
    if (report.bfloats.shaderBFloat16Type != 0) info.precisions.push_back(Precision::bf16);
    adapter.driverId = report.properties12.driverID;
    adapter.vendorAndModel = {report.base.properties.vendorID, report.base.properties.deviceID};
}

void readLimits(Adapter& adapter, const Report& report) {
    const VkPhysicalDeviceLimits& limits = report.base.properties.limits;
    adapter.target.threadsPerBlock = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
    adapter.target.sharedBytes = limits.maxComputeSharedMemorySize;
    adapter.target.hasFastSharedMemory = kindOfDevice(report) == DeviceKind::discreteGpu;
    adapter.blocksPerDispatch = limits.maxComputeWorkGroupCount[0];
    adapter.target.hasFewRegisters = isIntel(report);
    adapter.target.hasSlowCompiler = report.properties12.driverID == VK_DRIVER_ID_GOOGLE_SWIFTSHADER;
    const VkDeviceSize bufferLimit =
        report.properties13.maxBufferSize > 0 ? report.properties13.maxBufferSize : addressableBytes;
    const auto largest =
        static_cast<Index>(std::min({report.properties11.maxMemoryAllocationSize, bufferLimit, addressableBytes}));
    adapter.largestBufferBytes = largest / regionAlignment * regionAlignment;
    adapter.uniformAlignment = static_cast<Index>(limits.minUniformBufferOffsetAlignment);
    adapter.secondsPerTick = limits.timestampPeriod * 1e-9;
    adapter.hasHalves = report.features12.shaderFloat16 != 0;
    adapter.storesBytes = report.features12.storageBuffer8BitAccess != 0;
    adapter.hasDoubles = report.features.features.shaderFloat64 != 0;
    adapter.hasByteDots = report.features13.shaderIntegerDotProduct != 0 &&
                          report.properties13.integerDotProduct4x8BitPackedSignedAccelerated != 0;
    adapter.roundsHalvesToNearest = report.properties12.shaderRoundingModeRTEFloat16 != 0;
    if (report.properties12.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE) {
        if (report.properties12.shaderRoundingModeRTEFloat32 != 0) adapter.widthsRoundedLikeHalves.push_back(32);
        if (report.properties12.shaderRoundingModeRTEFloat64 != 0) adapter.widthsRoundedLikeHalves.push_back(64);
    }
    adapter.keepsSubnormalHalves = report.properties12.shaderDenormPreserveFloat16 != 0;
    adapter.keepsNans = report.properties12.shaderSignedZeroInfNanPreserveFloat32 != 0;
    adapter.reportsBudget = report.extensions.contains(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);

    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(adapter.handle, &memory);
    for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
        adapter.heaps.push_back({static_cast<Index>(heap.size), (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0});
    }
}

/// The first family that computes is the one with the whole device behind it.
void chooseQueue(Adapter& adapter) {
    const auto families = enumerate<VkQueueFamilyProperties>(
        [&](auto... list) { vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, list...); });
    const auto family =
        std::ranges::find_if(families, [](const auto& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
    if (family == families.end()) {
        adapter.obstacle = "has no compute queue";
        return;
    }
    adapter.queueFamily = static_cast<std::uint32_t>(family - families.begin());
    adapter.timestampBits = family->timestampValidBits;
}

Adapter queryAdapter(VkInstance instance, VkPhysicalDevice device) {
    VkPhysicalDeviceProperties properties{};
    vkGetPhysicalDeviceProperties(device, &properties);
    Adapter adapter{.handle = device, .info = {.api = "vulkan", .name = properties.deviceName}};
    if (properties.apiVersion < VK_API_VERSION_1_2) {
        adapter.obstacle =
            fmt::format("offers Vulkan 1.{}, and 1.2 is needed", VK_API_VERSION_MINOR(properties.apiVersion));
        return adapter;
    }
    const Report report(device, properties.apiVersion);
    if (report.features12.bufferDeviceAddress == 0) adapter.obstacle = "has no buffer device addresses";
    for (const Precision factors : {Precision::fp16, Precision::bf16}) {
        if (const auto unit = findMatrixUnit(instance, device, report, factors))
            adapter.target.matrixUnits.push_back(*unit);
    }
    for (const Precision factors : {Precision::fp8, Precision::int8}) {
        const auto unit = findMatrixUnit(instance, device, report, factors);
        if (unit && !adapter.target.matrixUnits.empty()) adapter.byteMatrixUnits.push_back(*unit);
    }
    for (const kernels::MatrixUnit& unit : adapter.byteMatrixUnits) {
        if (unit.depth == 16 || unit.depth == 32) adapter.target.levelUnits.push_back(unit);
    }
    readLimits(adapter, report);
    chooseQueue(adapter);
    describe(adapter, report);
    adapter.target.peakInstructions = peakInstructionsOf(adapter);
    if (kernels::hasByteDots(adapter.target)) adapter.info.precisions.push_back(Precision::int8);
    if (std::ranges::count(adapter.target.levelUnits, Precision::fp8, &kernels::MatrixUnit::factors) > 0)
        adapter.info.precisions.push_back(Precision::fp8);
    return adapter;
}

}  // namespace

bool emulatesMatrices(VkDriverId driver, bool hasMixedSignDots) {
    return (driver == VK_DRIVER_ID_AMD_PROPRIETARY || driver == VK_DRIVER_ID_AMD_OPEN_SOURCE) && !hasMixedSignDots;
}

Owned<VkInstance> createInstance() {
    // That layer, which comes with the driver for Ryzen laptops, hides their other GPUs.
    setEnvironment("DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1", "1");
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pApplicationName = "Tensordyno",
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance = VK_NULL_HANDLE;
    const VkResult result = vkCreateInstance(&info, nullptr, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) throw std::runtime_error("no Vulkan driver is installed");
    check(result, "starting");
    return {instance, [](VkInstance owned) { vkDestroyInstance(owned, nullptr); }};
}

std::vector<Adapter> queryAdapters(VkInstance instance) {
    std::vector<Adapter> adapters;
    for (VkPhysicalDevice device :
         enumerate<VkPhysicalDevice>([&](auto... list) { vkEnumeratePhysicalDevices(instance, list...); })) {
        adapters.push_back(queryAdapter(instance, device));
    }
    return adapters;
}

double secondsBetween(const Adapter& adapter, std::uint64_t start, std::uint64_t end) {
    const std::uint64_t validBits = ~std::uint64_t{0} >> (64 - adapter.timestampBits);
    return static_cast<double>((end - start) & validBits) * adapter.secondsPerTick;
}

}  // namespace tensordyno::vulkan
