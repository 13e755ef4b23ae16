// A Vulkan driver that passes lavapipe off as a graphics card, so that a stand-in card can have two APIs.
//   STAND_IN_VULKAN_CARD  "VENDOR BUS", both hexadecimal: "10de 02" is NVIDIA's, at 0000:02:00.0
//   STAND_IN_VULKAN_CRASH  "query": when it is asked for matrix units; "compiler": on any shader that uses them
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string_view>

#include "engine/system/library.h"

namespace {

PFN_vkGetPhysicalDeviceProperties realProperties = nullptr;
PFN_vkGetPhysicalDeviceProperties2 realProperties2 = nullptr;
PFN_vkEnumerateDeviceExtensionProperties realExtensions = nullptr;
PFN_vkGetDeviceProcAddr realDeviceFunction = nullptr;
PFN_vkCreateShaderModule realCreateShader = nullptr;

template <class Function>
Function lavapipe(const char* name) {
    Function function = nullptr;
    tensordyno::Library(LAVAPIPE).bind(function, name);
    return function;
}

struct Disguise {
    std::uint32_t vendor = 0;
    std::uint32_t bus = 0;
};

Disguise disguise() {
    Disguise card;
    const char* setting = std::getenv("STAND_IN_VULKAN_CARD");
    std::istringstream(setting == nullptr ? "" : setting) >> std::hex >> card.vendor >> card.bus;
    return card;
}

void getProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
    realProperties(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    properties->vendorID = disguise().vendor;
    std::ranges::copy("Stand-in card", properties->deviceName);
}

void getProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
    realProperties2(device, properties);
    getProperties(device, &properties->properties);
    for (auto* next = static_cast<VkBaseOutStructure*>(properties->pNext); next != nullptr; next = next->pNext) {
        if (next->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT) continue;
        auto* address = reinterpret_cast<VkPhysicalDevicePCIBusInfoPropertiesEXT*>(next);
        *address = {.sType = address->sType, .pNext = address->pNext, .pciBus = disguise().bus};
    }
}

VkResult listExtensions(VkPhysicalDevice device, const char* layer, std::uint32_t* count, VkExtensionProperties* list) {
    const std::uint32_t room = *count;
    const VkResult result = realExtensions(device, layer, count, list);
    if (list != nullptr && *count == room) return VK_INCOMPLETE;
    if (list != nullptr) list[*count] = {VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, VK_EXT_PCI_BUS_INFO_SPEC_VERSION};
    ++*count;
    return result;
}

template <class Function>
PFN_vkVoidFunction replace(PFN_vkVoidFunction original, Function& saved, Function replacement) {
    saved = reinterpret_cast<Function>(original);
    return reinterpret_cast<PFN_vkVoidFunction>(replacement);
}

bool crashesIn(std::string_view part) {
    const char* setting = std::getenv("STAND_IN_VULKAN_CRASH");
    return setting != nullptr && setting == part;
}

VkResult createShader(VkDevice device, const VkShaderModuleCreateInfo* info, const VkAllocationCallbacks* allocator,
                      VkShaderModule* shader) {
    const std::string_view code(reinterpret_cast<const char*>(info->pCode), info->codeSize);
    if (crashesIn("compiler") && code.find("SPV_KHR_cooperative_matrix") != std::string_view::npos) std::abort();
    return realCreateShader(device, info, allocator, shader);
}

PFN_vkVoidFunction deviceFunction(VkDevice device, const char* name) {
    const PFN_vkVoidFunction original = realDeviceFunction(device, name);
    return std::string_view(name) == "vkCreateShaderModule" ? replace(original, realCreateShader, createShader)
                                                            : original;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the loader's names
extern "C" VkResult vk_icdNegotiateLoaderICDInterfaceVersion(std::uint32_t* version) {
    return lavapipe<decltype(&vk_icdNegotiateLoaderICDInterfaceVersion)>(__func__)(version);
}

extern "C" PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
    const PFN_vkVoidFunction original = lavapipe<PFN_vkGetInstanceProcAddr>(__func__)(instance, name);
    const std::string_view wanted = original == nullptr ? "" : name;
    if (wanted == "vkGetPhysicalDeviceProperties") return replace(original, realProperties, getProperties);
    if (wanted == "vkGetPhysicalDeviceProperties2") return replace(original, realProperties2, getProperties2);
    if (wanted == "vkEnumerateDeviceExtensionProperties") return replace(original, realExtensions, listExtensions);
    if (wanted == "vkGetDeviceProcAddr") return replace(original, realDeviceFunction, deviceFunction);
    if (wanted == "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR" && crashesIn("query")) return std::abort;
    return original;
}
// NOLINTEND(readability-identifier-naming)
