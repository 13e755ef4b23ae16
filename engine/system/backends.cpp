#include "engine/system/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/system/platform.h"

namespace tensordyno {
namespace {

struct Api {
    std::string_view name;
    std::string_view remedy;  ///< if its module does not load
};

constexpr std::array apis{
    Api{"vulkan", "Install the graphics driver from the GPU's maker, with its Vulkan loader."},
    Api{"cpu", "Install Tensordyno again: a library that comes with it is missing."},
};

Backend* surveyApi(const Api& api, Inventory& inventory) {
    try {
        Backend* backend =
            reinterpret_cast<BackendEntry>(loadSymbol(backendDirectory() / api.name, backendEntryName))();
        backend->survey(inventory);
        return backend;
    } catch (const std::exception& error) {
        inventory.problems.push_back({std::string(api.name), error.what(), std::string(api.remedy)});
        return nullptr;
    }
}

}  // namespace

std::filesystem::path backendDirectory() { return programDirectory() / "backends"; }

Inventory surveyDevices() {
    Inventory inventory{.system = describeSystem()};
    for (const Api& api : apis) surveyApi(api, inventory);
    return inventory;
}

std::unique_ptr<Device> openDevice(const std::string& id, const std::filesystem::path& cacheDirectory) {
    Inventory inventory;
    const auto* api = std::ranges::find(apis, std::string_view(id).substr(0, id.find(':')), &Api::name);
    Backend* backend = api == apis.end() ? nullptr : surveyApi(*api, inventory);
    if (backend != nullptr && std::ranges::count(inventory.devices, id, &DeviceInfo::id) > 0)
        return backend->open(id, cacheDirectory);
    throw UsageError(fmt::format("there is no device '{}'{}", id,
                                 inventory.problems.empty() ? "" : ": " + inventory.problems[0].cause));
}

}  // namespace tensordyno
