#include "engine/runtime/backends.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/protocol.h"
#include "engine/system/host.h"
#include "engine/system/library.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

/// Vulkan's module is linked to the loader, which comes with a graphics driver.
Problem problemOfModule(const std::string& api, const std::string& cause) {
    if (api != "vulkan") return {api, cause, "Install Tensordyno again: a part of it is missing."};
    return {api, cause, "Install the graphics driver from the GPU's maker, with its Vulkan loader.",
            ProblemKind::noDriver};
}

/// Adds a problem if the module does not load.
Backend* loadBackend(const std::string& api, Inventory& inventory) {
    try {
        BackendEntry entry = nullptr;
        Library(backendDirectory() / fmt::format("{}{}", api, onWindows ? ".dll" : ".so"))
            .bind(entry, backendEntryName);
        return entry();
    } catch (const std::exception& error) {
        inventory.problems.push_back(problemOfModule(api, error.what()));
        return nullptr;
    }
}

}  // namespace

std::filesystem::path backendDirectory() { return programDirectory() / "backends"; }

Inventory surveyApi(const std::string& api) {
    indexOfWord({.subject = "API", .words = apiNames}, api);
    Inventory inventory{.system = describeSystem()};
    if (Backend* backend = loadBackend(api, inventory)) backend->survey(inventory);
    addHostFindings(hostRoot(), api, inventory);
    return inventory;
}

std::unique_ptr<Device> openDevice(const std::string& id, const std::filesystem::path& cacheDirectory) {
    Inventory inventory;
    const std::string api = id.substr(0, id.find(':'));
    if (Backend* backend = std::ranges::count(apiNames, api) == 0 ? nullptr : loadBackend(api, inventory)) {
        if (std::unique_ptr<Device> device = backend->open(id, cacheDirectory)) return device;
        backend->survey(inventory);
    }
    throw UsageError(fmt::format("there is no device '{}'{}", id,
                                 inventory.problems.empty() ? "" : ": " + inventory.problems[0].cause));
}

}  // namespace tensordyno
