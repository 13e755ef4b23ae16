#include "engine/measure/sampling.h"

#include <fmt/format.h>

#include "engine/measure/stopping.h"
#include "engine/measure/trial.h"
#include "engine/results/methods.h"
#include "engine/results/statistics.h"
#include "engine/system/sensors/monitor.h"

namespace tensordyno {
namespace {

constexpr double secondsPerReport = 0.05;

Sample sampleOf(const Result& result, std::size_t reported, double itemsPerPass, double fraction) {
    const double recentMs = mean(std::span(result.samplesMs).subspan(reported));
    const std::optional<double> loss = result.loss.empty() ? std::nullopt : std::optional(result.loss.back());
    return {std::ssize(result.samplesMs), itemsPerPass * msPerSecond / recentMs, loss, fraction};
}

std::optional<StopReason> agreed(const Context& context, std::optional<StopReason> own) {
    const int reason = context.largestOfAll(own ? static_cast<int>(*own) : -1);
    return reason < 0 ? std::nullopt : std::optional(static_cast<StopReason>(reason));
}

}  // namespace

Workout workoutOf(Pass& pass, Index copies, double itemsPerPass, double expectedSeconds, Result& result) {
    const auto runTimed = [&pass, &result, copies] {
        const double toMs = msPerSecond / static_cast<double>(copies);
        const Stopwatch watch;
        const std::optional<double> deviceSeconds = pass.run();
        result.samplesMs.push_back(watch.seconds() * toMs);
        if (deviceSeconds) result.deviceSamplesMs.push_back(*deviceSeconds * toMs);
        return copies;
    };
    return {itemsPerPass, expectedSeconds, [&pass] { pass.run(); }, runTimed};
}

void takeSamples(const Context& context, const Workout& workout, const PassRule& rule, Result& result) {
    StoppingRule stopping(rule);
    context.report(Phase::warmingUp, 0, workout.expectedSeconds);
    const Stopwatch warming;
    const auto isWarm = [&](std::size_t passes) {
        return context.largestOfAll(stopping.isWarm(passes, warming.seconds(), context.warmUpS) ? 1 : 0) > 0;
    };
    for (std::size_t passes = 0; !isWarm(passes); ++passes) workout.runUntimed();

    context.report(Phase::measuring, 0, workout.expectedSeconds);
    if (context.sensors != nullptr) context.sensors->openWindow();
    Index passes = 0;
    std::size_t reported = 0;
    const Stopwatch watch;
    Stopwatch sinceReport;
    while (!result.stopReason) {
        passes += workout.runTimed();
        result.stopReason = agreed(context, stopping.check(result.samplesMs, watch.seconds()));
        if (sinceReport.seconds() < secondsPerReport && !result.stopReason) continue;
        const double fraction = stopping.fraction(result.samplesMs.size(), watch.seconds());
        context.listener(sampleOf(result, reported, workout.itemsPerPass, fraction));
        reported = result.samplesMs.size();
        sinceReport = {};
    }
    if (context.sensors != nullptr) result.sensors = context.sensors->closeWindow();
    if (result.sensors && result.sensors->energyJ)
        result.joulesPerItem = *result.sensors->energyJ / (static_cast<double>(passes) * workout.itemsPerPass);
    context.afterTiming(workout.runUntimed);
}

void deriveFigures(const Workout& workout, Result& result) {
    if (median(result.samplesMs) <= 0) throw TestFailure(Status::invalid, "the clock did not advance during a pass");
    summariseSamples(result, workout.itemsPerPass);
    if (result.method == Method::tfCnnBenchmarks && result.stopReason == StopReason::timeLimit)
        result.notes.push_back(fmt::format("The time limit came before {} steps were timed.", tfCnnTimedSteps));
}

}  // namespace tensordyno
