#include "engine/system/sensors/monitor.h"

#include <utility>

#include "engine/core/sensor_summary.h"

namespace tensordyno {
namespace {

constexpr std::chrono::milliseconds interval(250);
constexpr double shortestPowerSpanS = 0.2;  // counters move in steps

}  // namespace

SensorMonitor::SensorMonitor(Sensors sensors, std::function<void(const Reading&)> listener)
    : sensors_(std::move(sensors)),
      listener_(std::move(listener)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void SensorMonitor::watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
        const Reading reading = takeReading();
        if (!window_.empty()) window_.push_back(reading);
        listener_(reading);
        pause_.wait_for(lock, stop, interval, [] { return false; });
    }
}

Reading SensorMonitor::takeReading() {
    Reading reading = sensors_.read();
    reading.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (!reading.powerW) derivePower(reading);
    return reading;
}

/// For the devices that only count energy.
void SensorMonitor::derivePower(Reading& reading) {
    const double spanS = reading.seconds - powerBase_.seconds;
    if (powerBase_.energyJ && spanS < shortestPowerSpanS) return;
    if (powerBase_.energyJ && reading.energyJ > powerBase_.energyJ)
        reading.powerW = (*reading.energyJ - *powerBase_.energyJ) / spanS;
    powerBase_ = reading;
}

void SensorMonitor::openWindow() {
    const std::scoped_lock lock(mutex_);
    window_ = {takeReading()};
}

Telemetry SensorMonitor::closeWindow() {
    const std::scoped_lock lock(mutex_);
    window_.push_back(takeReading());
    return summariseReadings(sensors_.source, std::exchange(window_, {}));
}

}  // namespace tensordyno
