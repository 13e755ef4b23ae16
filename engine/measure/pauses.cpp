#include "engine/measure/pauses.h"

#include <utility>

namespace tensordyno {
namespace {

constexpr std::chrono::milliseconds beatInterval(50);
constexpr double shortestPauseS = 0.3;  // a busy scheduler, or a container's quota, holds a thread back for less

}  // namespace

PauseWatch::PauseWatch()
    : thread_([this](const std::stop_token& stop) {
          std::unique_lock lock(mutex_);
          while (!sleep_.wait_for(lock, stop, beatInterval, [&] { return stop.stop_requested(); })) beat();
      }) {}

double PauseWatch::takePausedSeconds() {
    const std::scoped_lock lock(mutex_);
    beat();  // this thread may be the first to wake
    return std::exchange(pausedSeconds_, 0);
}

void PauseWatch::beat() {
    const Clock::time_point now = Clock::now();
    const double gapS = std::chrono::duration<double>(now - std::exchange(lastBeat_, now)).count();
    if (gapS > shortestPauseS) pausedSeconds_ += gapS;
}

}  // namespace tensordyno
