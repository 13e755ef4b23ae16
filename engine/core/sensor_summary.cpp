#include "engine/core/sensor_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace tensordyno {
namespace {

// Power sensors may average over the last second, and counters move in steps.
constexpr double shortestSoundWindowS = 5;
constexpr double mostDisagreement = 0.1;
constexpr std::size_t mostReadingsKept = 120;

using Quantity = std::optional<double> Reading::*;

template <class T>
std::optional<std::ranges::minmax_result<T>> rangeOf(std::span<const Reading> readings,
                                                     std::optional<T> Reading::* quantity) {
    std::vector<T> values;
    for (const Reading& reading : readings) {
        if (reading.*quantity) values.push_back(*(reading.*quantity));
    }
    return values.empty() ? std::nullopt : std::optional(std::ranges::minmax(values));
}

/// Weighted by time, over the intervals that have a value at both ends.
std::optional<double> meanOf(std::span<const Reading> readings, Quantity quantity) {
    double area = 0;
    double seconds = 0;
    for (std::size_t index = 1; index < readings.size(); ++index) {
        const Reading& before = readings[index - 1];
        const Reading& after = readings[index];
        if (!(before.*quantity) || !(after.*quantity)) continue;
        area += (*(before.*quantity) + *(after.*quantity)) / 2 * (after.seconds - before.seconds);
        seconds += after.seconds - before.seconds;
    }
    return area > 0 ? std::optional(area / seconds) : std::nullopt;
}

/// A counter that stood still, or was reset, has measured nothing.
std::optional<double> countedEnergy(std::span<const Reading> readings) {
    const std::optional<double>& first = readings.front().energyJ;
    const std::optional<double>& last = readings.back().energyJ;
    return first && last && *last > *first ? std::optional(*last - *first) : std::nullopt;
}

void addEnergy(Telemetry& telemetry, std::span<const Reading> readings) {
    const std::optional<double> counted = countedEnergy(readings);
    const std::optional<double> powerW = meanOf(readings, &Reading::powerW);
    if (telemetry.windowS <= 0 || (!counted && !powerW)) return;
    const double integrated = powerW.value_or(0) * telemetry.windowS;
    telemetry.energyJ = counted.value_or(integrated);
    telemetry.energyMethod = counted ? EnergyMethod::counter : EnergyMethod::integratedPower;
    telemetry.meanPowerW = *telemetry.energyJ / telemetry.windowS;
    if (telemetry.windowS < shortestSoundWindowS) {
        telemetry.energyCaveat = fmt::format(
            "The energy is rough: it was measured for under {0:g} s. Measure each test for at least {0:g} s.",
            shortestSoundWindowS);
    } else if (counted && powerW && std::abs(integrated / *counted - 1) > mostDisagreement) {
        telemetry.energyCaveat = fmt::format(
            "The energy is rough: the device's counter gave {:.0f} J, but its power readings add up to {:.0f} J.",
            *counted, integrated);
    }
}

std::optional<std::vector<Throttle>> throttlesOf(std::span<const Reading> readings) {
    std::set<Throttle> seen;
    bool known = false;
    for (const Reading& reading : readings) {
        if (!reading.throttles) continue;
        known = true;
        seen.insert(reading.throttles->begin(), reading.throttles->end());
    }
    return known ? std::optional(std::vector(seen.begin(), seen.end())) : std::nullopt;
}

std::vector<Reading> thinned(std::span<const Reading> readings) {
    const std::size_t count = std::min(readings.size(), mostReadingsKept);
    std::vector<Reading> kept;
    kept.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
        kept.push_back(readings[count == 1 ? 0 : index * (readings.size() - 1) / (count - 1)]);
        kept.back().seconds -= readings.front().seconds;
    }
    return kept;
}

}  // namespace

Telemetry summariseReadings(std::string source, std::span<const Reading> readings) {
    Telemetry telemetry{.source = std::move(source),
                        .windowS = readings.back().seconds - readings.front().seconds,
                        .startTemperatureC = readings.front().temperatureC,
                        .meanClockMhz = meanOf(readings, &Reading::clockMhz),
                        .throttles = throttlesOf(readings),
                        .readings = thinned(readings)};
    addEnergy(telemetry, readings);
    if (const auto range = rangeOf(readings, &Reading::temperatureC)) telemetry.peakTemperatureC = range->max;
    if (const auto range = rangeOf(readings, &Reading::clockMhz)) telemetry.lowestClockMhz = range->min;
    if (const auto range = rangeOf(readings, &Reading::memoryUsedBytes)) telemetry.peakMemoryUsedBytes = range->max;
    return telemetry;
}

}  // namespace tensordyno
