#include "engine/measure/profiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/statistics.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

// Each is a recording of its own, and drivers limit how many there can be.
constexpr std::size_t stepsAtOnce = 1024;
constexpr int fewestRounds = 3;
constexpr int mostRounds = 15;
constexpr double enoughSeconds = 4;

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

struct Timings {
    std::vector<double> steps;   ///< each one's median
    std::vector<double> passes;  ///< one for each round
};

/// Adds the next steps, as many as are recorded at once.
void timeStretch(const Context& context, const Executable& executable, Pass& whole, Timings& timings) {
    const std::size_t first = timings.steps.size();
    const std::span<const Launch> all = executable.launches();
    const std::unique_ptr<Pass> leadIn = first > 0 ? context.device.record(all.first(first)) : nullptr;
    std::vector<std::unique_ptr<Pass>> steps;
    for (const Launch& launch : all.subspan(first, std::min(stepsAtOnce, all.size() - first)))
        steps.push_back(context.device.record({&launch, 1}));
    std::vector<std::vector<double>> seconds(steps.size());
    const Stopwatch watch;
    for (int round = 0; round < fewestRounds || (round < mostRounds && watch.seconds() < enoughSeconds); ++round) {
        context.report(Phase::measuring, 1, 2 * executable.expectedSeconds());
        timings.passes.push_back(timePass(whole));
        if (leadIn) leadIn->run();
        for (std::size_t index = 0; index < steps.size(); ++index) seconds[index].push_back(timePass(*steps[index]));
    }
    for (const std::vector<double>& own : seconds) timings.steps.push_back(median(own));
}

}  // namespace

void addProfile(const Context& context, Executable& executable, Pass& whole, Result& result) {
    const std::span<const Launch> launches = executable.launches();
    Timings timings;
    while (timings.steps.size() < launches.size()) {
        executable.restoreStartingState();
        timeStretch(context, executable, whole, timings);
    }
    const double overhead = overheadSeconds(context.device, launches);
    std::vector<StepTime>& profile = result.measurement.profile;
    double sumMs = 0;
    for (const Launch& launch : launches) {
        const Step& step = *launch.step;
        const Index repeats = executable.program().repeatsOf(step);
        profile.push_back(
            {.layer = step.scope.layer,
             .stage = step.scope.stage,
             .operation = std::string(step.mainOp ? nameOf(*step.mainOp) : "pointwise"),
             .kernel = launch.candidate.name,
             .ms = std::max(timings.steps[profile.size()] - overhead, 0.0) * msPerSecond * static_cast<double>(repeats),
             .flops = step.scope.counted ? 2 * step.macs * repeats : 0,
             .bytes = step.bytes() * repeats});
        sumMs += profile.back().ms;
    }
    result.notes.push_back(fmt::format("The profile's steps add up to {:.0f}% of the passes timed between its rounds.",
                                       100 * sumMs / (median(timings.passes) * msPerSecond)));
}

}  // namespace tensordyno
