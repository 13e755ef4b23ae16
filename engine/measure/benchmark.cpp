#include "engine/measure/benchmark.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/measure/checked_pass.h"
#include "engine/measure/learning.h"
#include "engine/measure/prepare.h"
#include "engine/measure/stopping.h"
#include "engine/measure/transfers.h"
#include "engine/measure/trial.h"
#include "engine/results/loss_curve.h"
#include "engine/results/methods.h"
#include "engine/results/statistics.h"
#include "engine/system/sensors/monitor.h"

namespace tensordyno {
namespace {

// On one batch a model soon learns it by heart, and its gradients would dwindle into unrealistic values.
constexpr int passesPerRestore = 100;
constexpr double secondsPerReport = 0.05;
constexpr double msPerSecond = 1000;

class Timing {
public:
    Timing(const Context& context, Prepared& prepared, const PassRule& rule, Result& result)
        : context_(context),
          executable_(*prepared.executable),
          pass_(*prepared.pass),
          result_(result),
          stopping_(rule),
          itemsPerPass_(static_cast<double>(prepared.itemsPerPass)),
          trains_(result.mode == Mode::training) {
        if (rule.method == Method::aiBenchmark) transfers_.emplace(executable_, result.mode);
    }

    void warmUp() {
        context_.report(Phase::warmingUp, 0, executable_.expectedSeconds());
        const Stopwatch watch;
        for (std::size_t passes = 0; !stopping_.isWarm(passes, watch.seconds(), context_.warmUpS); ++passes) {
            if (trains_ && passesSinceRestore_ >= passesPerRestore) restore();
            runUntimed();
        }
    }

    void sample() {
        context_.report(Phase::measuring, 0, executable_.expectedSeconds());
        if (context_.sensors != nullptr) context_.sensors->openWindow();
        const std::int64_t passesBefore = passes_;
        const Stopwatch watch;
        Stopwatch sinceReport;
        while (!result_.stopReason) {
            runTimed();
            result_.stopReason = stopping_.check(result_.samplesMs, watch.seconds());
            if (sinceReport.seconds() < secondsPerReport && !result_.stopReason) continue;
            report(stopping_.fraction(result_.samplesMs.size(), watch.seconds()));
            sinceReport = {};
        }
        if (context_.sensors != nullptr) noteSensors(context_.sensors->closeWindow(), passes_ - passesBefore);
    }

    void summarise() {
        if (median(result_.samplesMs) <= 0)
            throw TestFailure(Status::invalid, "the clock did not advance during a pass");
        summariseSamples(result_, itemsPerPass_);
        if (result_.method == Method::tfCnnBenchmarks && result_.stopReason == StopReason::timeLimit)
            result_.notes.push_back(fmt::format("The time limit came before {} steps were timed.", tfCnnTimedSteps));
    }

private:
    /// The window also holds the untimed passes after a restore, which use energy like any other.
    void noteSensors(Telemetry telemetry, std::int64_t passes) {
        if (telemetry.energyJ)
            result_.joulesPerItem = *telemetry.energyJ / (static_cast<double>(passes) * itemsPerPass_);
        result_.sensors = std::move(telemetry);
    }

    void restore() {
        requireHealthyResults(executable_, "while training");
        executable_.restoreStartingState();
        passesSinceRestore_ = 0;
    }

    void runUntimed() {
        pass_.run();
        ++passesSinceRestore_;
        ++passes_;
    }

    void runTimed() {
        if (trains_ && passesSinceRestore_ >= passesPerRestore) {
            restore();
            runUntimed();  // the pause may have let the device's clocks drop
        }
        const Stopwatch watch;
        if (transfers_) transfers_->upload();
        const std::optional<double> deviceSeconds = pass_.run();
        if (transfers_) transfers_->download();
        result_.samplesMs.push_back(watch.seconds() * msPerSecond);
        if (deviceSeconds) result_.deviceSamplesMs.push_back(*deviceSeconds * msPerSecond);
        ++passesSinceRestore_;
        ++passes_;
        if (!trains_) return;
        const double loss = executable_.download(executable_.program().graph.output(Role::loss).node).at(0, 0);
        if (!std::isfinite(loss))
            requireHealthyResults(executable_, fmt::format("in timed pass {}", result_.samplesMs.size()));
        result_.loss.push_back(loss);
    }

    void report(double fraction) {
        const double recentMs = mean(std::span(result_.samplesMs).subspan(reported_));
        reported_ = result_.samplesMs.size();
        const std::optional<double> loss = trains_ ? std::optional(result_.loss.back()) : std::nullopt;
        context_.listener(
            Sample{std::ssize(result_.samplesMs), itemsPerPass_ * msPerSecond / recentMs, loss, fraction});
    }

    const Context& context_;
    Executable& executable_;
    Pass& pass_;
    Result& result_;
    StoppingRule stopping_;
    std::optional<Transfers> transfers_;
    double itemsPerPass_;
    bool trains_;
    int passesSinceRestore_ = 1;  // the replay
    std::int64_t passes_ = 0;
    std::size_t reported_ = 0;
};

void requireSameAnswer(const Prepared& prepared) {
    Executable& executable = *prepared.executable;
    if (!executable.program().graph.updates.empty()) {  // then the answer repeats only from the starting state
        executable.restoreStartingState();
        prepared.pass->run();
    }
    requireSameResults(executable, prepared.results, "after the timed passes");
}

}  // namespace

Result runBenchmark(const Context& context, const Test& test) {
    if (test.rule.method == Method::learning) return runLearning(context, test, recordedCpuLoss(test));
    return reportFailures(test, context.device.info().id, [&](Result& result) {
        Prepared prepared = prepareTest(context, test, result);
        Timing timing(context, prepared, test.rule, result);
        timing.warmUp();
        timing.sample();
        requireHealthyResults(*prepared.executable, "after the timed passes");
        if (test.mode == Mode::training) {
            requireMovedWeights(*prepared.executable);
        } else {
            requireSameAnswer(prepared);
        }
        timing.summarise();
    });
}

}  // namespace tensordyno
