#include "engine/measure/profiler.h"

#include <algorithm>

#include "engine/measure/sampling.h"
#include "engine/measure/trial.h"
#include "engine/results/statistics.h"

namespace tensordyno {
namespace {

// Each is a recording of its own, and drivers limit how many there can be.
constexpr std::size_t stepsAtOnce = 1024;
constexpr int fewestRounds = 3;
constexpr int mostRounds = 15;
constexpr double enoughSeconds = 2;

double medianSeconds(Pass& pass) {
    std::vector<double> seconds(mostRounds);
    for (double& each : seconds) each = timePass(pass);
    return median(seconds);
}

/// What a recording takes beyond its steps: on a large GPU, more than many a step. The shortest that can be repeated is
/// timed alone, and in a row.
double overheadSeconds(Device& device, std::span<const Launch> launches) {
    constexpr int inARow = 9;
    constexpr double longestWorthRepeating = 1e-3;
    Launch shortest = std::ranges::min(launches, {}, [](const Launch& launch) {
        return std::pair(launch.step->updatesInPlace(), launch.expectedSeconds);
    });
    if (device.info().kind == DeviceKind::cpu || shortest.expectedSeconds > longestWorthRepeating) return 0;
    shortest.afterBarrier = true;
    const double alone = medianSeconds(*device.record({&shortest, 1}));
    const double several = medianSeconds(*device.record(std::vector(inARow, shortest)));
    return std::clamp(alone - (several - alone) / (inARow - 1), 0.0, alone);
}

/// The times of the steps from `first` on, as many as are recorded at once.
std::vector<double> timeStretch(const Context& context, const Executable& executable, std::size_t first) {
    const std::span<const Launch> all = executable.launches();
    const std::unique_ptr<Pass> leadIn = first > 0 ? context.device.record(all.first(first)) : nullptr;
    std::vector<std::unique_ptr<Pass>> steps;
    for (const Launch& launch : all.subspan(first, std::min(stepsAtOnce, all.size() - first)))
        steps.push_back(context.device.record({&launch, 1}));
    std::vector<std::vector<double>> seconds(steps.size());
    const Stopwatch watch;
    for (int round = 0; round < fewestRounds || (round < mostRounds && watch.seconds() < enoughSeconds); ++round) {
        context.report(Phase::measuring, 1, executable.expectedSeconds());
        if (leadIn) leadIn->run();
        for (std::size_t index = 0; index < steps.size(); ++index) seconds[index].push_back(timePass(*steps[index]));
    }
    std::vector<double> medians(steps.size());
    std::ranges::transform(seconds, medians.begin(), [](const std::vector<double>& own) { return median(own); });
    return medians;
}

}  // namespace

std::vector<StepTime> profileSteps(const Context& context, Executable& executable) {
    const std::span<const Launch> launches = executable.launches();
    std::vector<double> seconds;
    while (seconds.size() < launches.size()) {
        executable.restoreStartingState();
        std::ranges::copy(timeStretch(context, executable, seconds.size()), std::back_inserter(seconds));
    }
    const double overhead = overheadSeconds(context.device, launches);
    std::vector<StepTime> profile;
    for (const Launch& launch : launches) {
        const Step& step = *launch.step;
        profile.push_back({.layer = step.scope.layer,
                           .stage = step.scope.stage,
                           .operation = std::string(step.head ? nameOf(*step.head) : "pointwise"),
                           .kernel = launch.candidate.name,
                           .ms = std::max(seconds[profile.size()] - overhead, 0.0) * msPerSecond,
                           .flops = step.scope.counted ? 2 * step.macs : 0,
                           .bytes = step.bytes()});
    }
    return profile;
}

}  // namespace tensordyno
