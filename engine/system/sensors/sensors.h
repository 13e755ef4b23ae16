// Finds a device's sensors by its identity, never by its number: each API and tool counts cards in its own order.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "engine/core/inventory.h"
#include "engine/core/telemetry.h"

namespace tensordyno {

struct Sensors {
    std::string source;
    std::function<Reading()> read;  ///< leaves `seconds` to its caller; not for two threads at once
    std::function<Inspection()> inspect = [] { return Inspection(); };

    /// The share of the recent past in which any program had work on it.
    std::function<std::optional<double>()> busyShare = [] { return std::nullopt; };
};

/// Nothing if the device has no sensor that answers. A software device has the CPU's.
std::optional<Sensors> findSensors(const DeviceInfo& device);

/// All that any source knows, and whether other programs use the device. It watches a GPU for over a second.
Inspection inspectIdleDevice(const DeviceInfo& device);

struct Battery {
    bool isPresent = false;
    bool isInUse = false;
};

/// From NVIDIA's management library.
std::optional<Sensors> nvmlSensors(const DeviceInfo& device);

/// From the operating system. Each platform has a file for it.
std::optional<Sensors> systemSensors(const DeviceInfo& device);
Battery systemBattery();

// From Linux's files, under the folder that holds `sys`.
Sensors cardSensors(const std::filesystem::path& root, const DeviceInfo& device);
Sensors processorSensors(const std::filesystem::path& root);
Battery batteryUnder(const std::filesystem::path& root);

}  // namespace tensordyno
