// What the operating system tells of its GPUs, and no driver can: a driver that finds nothing does not know why.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "engine/core/inventory.h"
#include "engine/core/telemetry.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno {

/// On Linux, the folder that holds `sys`, `proc` and `dev`.
inline std::filesystem::path hostRoot() {
    const std::filesystem::path root = pathFromEnvironment("TENSORDYNO_HOST_ROOT");
    return root.empty() ? "/" : root;
}

/// "NAME=VALUE" for those of the environment's variables that are set, as a device's `overrides` lists them.
inline std::vector<std::string> settingsOf(const std::vector<std::string>& variables) {
    std::vector<std::string> settings;
    for (const std::string& variable : variables) {
        if (std::getenv(variable.c_str()) != nullptr)
            settings.push_back(variable + "=" + utf8FromPath(pathFromEnvironment(variable.c_str())));
    }
    return settings;
}

/// What a GPU that shares the host's memory may plan on. Whatever its driver offers beyond all of the host's memory
/// must have been reserved for it by the firmware, and is its own.
inline std::int64_t sharedMemoryBudget(std::int64_t offered, std::int64_t hostBudget, std::int64_t hostTotal) {
    return std::min(offered, hostBudget + std::max<std::int64_t>(offered - hostTotal, 0));
}

inline std::int64_t sharedMemoryBudget(std::int64_t offered) {
    static const std::int64_t hostTotal = describeSystem().memoryBytes;
    return sharedMemoryBudget(offered, hostMemoryBudget(), hostTotal);
}

/// "0000:3b:00.0"
inline std::string formatPciAddress(unsigned domain, unsigned bus, unsigned device, unsigned function) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

/// From the Device Manager, so only on Windows.
std::optional<PcieLink> linkOfWindowsCard(const std::string& pciAddress);

/// Adds to one API's survey the cards on the PCI bus, and what keeps that API from them, which takes the place of its
/// driver's guess. On Linux it adds nothing where `root` has none of those folders.
void addHostFindings(const std::filesystem::path& root, const std::string& api, Inventory& survey);

}  // namespace tensordyno
