#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace tensordyno {

/// Notices when the whole process stands still: stopped by a signal, frozen in its container, or on a machine that
/// sleeps. A slow pass is no pause, since a thread of its own keeps the beat meanwhile.
class PauseWatch {
public:
    PauseWatch();

    /// Since the last call.
    double takePausedSeconds();

private:
    using Clock = std::chrono::system_clock;  // the steady one stops while the machine sleeps

    void beat();

    std::mutex mutex_;
    std::condition_variable_any sleep_;
    Clock::time_point lastBeat_ = Clock::now();
    double pausedSeconds_ = 0;
    std::jthread thread_;
};

}  // namespace tensordyno
