#include "engine/system/sensors/sensors.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace tensordyno {
namespace {

std::optional<Sensors> makersSensors(const DeviceInfo& device) {
    const bool isNvidias = isGpu(device) && (device.maker == Maker::nvidia || device.api == "cuda");
    return isNvidias ? nvmlSensors(device) : std::nullopt;
}

/// A desktop's bursts, and the tail of our own last work, do not last through all the readings.
std::optional<double> leastBusyShare(const Sensors& sensors) {
    constexpr int readings = 5;
    std::optional<double> least = sensors.busyShare();
    for (int reading = 0; least && reading < readings; ++reading) {
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        least = std::min(least, sensors.busyShare());
    }
    return least;
}

}  // namespace

std::optional<Sensors> findSensors(const DeviceInfo& device) {
    std::optional<Sensors> sensors = makersSensors(device);
    if (!sensors) sensors = systemSensors(device);
    return sensors && sensors->read() != Reading() ? sensors : std::nullopt;
}

Inspection inspectIdleDevice(const DeviceInfo& device) {
    const std::optional<Sensors> ofSystem = systemSensors(device);
    std::optional<Sensors> sensors = makersSensors(device);
    if (!sensors) sensors = ofSystem;
    Inspection found;
    if (sensors) {
        found = sensors->inspect();
        found.busyShare = leastBusyShare(*sensors);
        found.memoryUsedBytes = sensors->read().memoryUsedBytes;
    }
    if (!found.pciId && ofSystem) found.pciId = ofSystem->inspect().pciId;
    const Battery battery = systemBattery();
    found.hasBattery = battery.isPresent;
    found.onBattery = battery.isInUse;
    return found;
}

}  // namespace tensordyno
