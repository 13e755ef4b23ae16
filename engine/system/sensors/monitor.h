#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/system/sensors/sensors.h"

namespace tensordyno {

/// Reads sensors four times a second on a thread of its own, so that no timed pass waits for them.
class SensorMonitor {
public:
    /// `listener` is called on that thread.
    SensorMonitor(Sensors sensors, std::function<void(const Reading&)> listener);

    /// Both take a reading at once, so that the window has exact ends. Opening drops a window that was left open.
    void openWindow();
    Telemetry closeWindow();

    Inspection inspect() const { return sensors_.inspect(); }

private:
    void watch(const std::stop_token& stop);
    Reading takeReading();
    void derivePower(Reading& reading);

    Sensors sensors_;
    std::function<void(const Reading&)> listener_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::mutex mutex_;
    std::condition_variable_any pause_;
    std::vector<Reading> window_;  ///< empty while it is closed
    Reading powerBase_;            ///< the reading from which the next power is derived
    std::jthread thread_;
};

}  // namespace tensordyno
