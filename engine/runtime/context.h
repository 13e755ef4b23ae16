#pragma once

#include <functional>

#include "engine/compile/device.h"
#include "engine/core/protocol.h"

namespace tensordyno {

class SensorMonitor;
class TuningCache;

inline constexpr double defaultRecheckS = 0.25;

/// What all the tests on one device share.
struct Context {
    Device& device;
    TuningCache& cache;
    std::optional<Index> memoryLimit;
    Index workspaceLimit = defaultWorkspaceLimit;

    /// Per test. Steps that are left when it is spent run their likely best kernel, and are tuned the next time.
    /// Absent: no limit, except on a software device.
    std::optional<double> tuningBudgetS;
    double warmUpS = 0.5;
    double recheckS = defaultRecheckS;  ///< for further checked passes after the timed ones

    /// Hears Progress and Sample events.
    std::function<void(const Event&)> listener = [](const Event&) {};

    SensorMonitor* sensors = nullptr;  ///< null if the device has none
    bool findsPeak = false;            ///< results get the device's peak, to be held against
    bool profiles = false;

    /// Once the checks know that a routine's repeats take longer, it gets as many as fit into a sixth of that.
    std::optional<double> longestRoutineS;

    // For a member of a team.
    Index replica = 0;
    std::function<int(int)> largestOfAll = [](int own) { return own; };  ///< so that all stop after the same pass
    std::function<void(const std::function<void()>& pass)> afterTiming = [](const auto&) {};

    /// `nextSeconds` is how long the work before the next report may well take.
    void report(Phase phase, double fraction, double nextSeconds = 0, std::string trial = {}) const {
        constexpr double margin = 10;
        listener(Progress{phase, fraction, defaultPatienceS + margin * nextSeconds, std::move(trial)});
    }
};

}  // namespace tensordyno
