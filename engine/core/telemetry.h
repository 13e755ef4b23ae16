// What a device's sensors say. Whatever it has no sensor for is absent, never zero.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/names.h"

namespace tensordyno {

struct Reading {
    double seconds = 0;
    std::optional<double> powerW;
    std::optional<double> energyJ;  ///< a running total, of which only differences mean anything
    std::optional<double> temperatureC;
    std::optional<double> clockMhz;
    std::optional<double> memoryClockMhz;
    std::optional<std::int64_t> memoryUsedBytes;     ///< by all programs
    std::optional<std::vector<Throttle>> throttles;  ///< empty if nothing holds it down
    bool operator==(const Reading&) const = default;
};

struct PcieLink {
    std::int64_t generation = 0;
    std::int64_t width = 0;
    std::int64_t cardGeneration = 0;  ///< the best that the card could do, like cardWidth
    std::int64_t cardWidth = 0;
    bool isKnown() const { return generation > 0 && width > 0 && cardGeneration > 0 && cardWidth > 0; }
    bool operator==(const PcieLink&) const = default;
};

struct EccErrors {
    std::int64_t corrected = 0;
    std::int64_t uncorrected = 0;
    bool operator==(const EccErrors&) const = default;
};

struct PciId {
    std::int64_t device = 0;
    std::optional<std::int64_t> revision;
    bool operator==(const PciId&) const = default;
};

/// What is too slow to ask for all the time, or changes too seldom.
struct Inspection {
    std::optional<PcieLink> link;
    std::optional<EccErrors> eccErrors;  ///< running totals
    std::optional<PciId> pciId;
    std::optional<double> powerLimitW;
    std::optional<double> defaultPowerLimitW;

    // Only before a checkup, while Tensordyno leaves the device alone.
    std::optional<double> busyShare;  ///< the least of several readings
    std::optional<std::int64_t> memoryUsedBytes;
    bool hasBattery = false;
    bool onBattery = false;
    bool operator==(const Inspection&) const = default;
};

/// The sensors during a test's timed passes.
struct Telemetry {
    std::string source;  ///< "NVML"
    double windowS = 0;
    std::optional<double> energyJ;
    std::optional<EnergyMethod> energyMethod;
    std::optional<std::string> energyCaveat;  ///< why the energy is only a rough figure
    std::optional<double> meanPowerW;
    std::optional<double> startTemperatureC;
    std::optional<double> peakTemperatureC;
    std::optional<double> meanClockMhz;
    std::optional<double> lowestClockMhz;
    std::optional<std::int64_t> peakMemoryUsedBytes;
    std::optional<std::vector<Throttle>> throttles;  ///< all that any reading had
    std::vector<Reading> readings;                   ///< from second 0; thinned out if there were many
    bool operator==(const Telemetry&) const = default;
};

}  // namespace tensordyno
