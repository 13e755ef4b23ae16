// Finds a device's sensors by its identity, never by its number: each API and tool counts cards in its own order.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "engine/core/inventory.h"
#include "engine/core/telemetry.h"

namespace tensordyno {

/// What is too slow to ask for all the time, or changes too seldom.
struct Inspection {
    std::optional<PcieLink> link;
    std::optional<EccErrors> eccErrors;  ///< running totals
};

struct Sensors {
    std::string source;
    std::function<Reading()> read;  ///< leaves `seconds` to its caller; not for two threads at once
    std::function<Inspection()> inspect = [] { return Inspection(); };
};

/// Nothing if the device has no sensor that answers. A software device has the CPU's.
std::optional<Sensors> findSensors(const DeviceInfo& device);

/// From NVIDIA's management library.
std::optional<Sensors> nvmlSensors(const DeviceInfo& device);

/// From the operating system. Each platform has a file for it.
std::optional<Sensors> systemSensors(const DeviceInfo& device);

// From Linux's files, under the folder that holds `sys`.
Sensors cardSensors(const std::filesystem::path& root, const DeviceInfo& device);
Sensors processorSensors(const std::filesystem::path& root);

}  // namespace tensordyno
