#include "engine/measure/benchmark.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/measure/checked_pass.h"
#include "engine/measure/prepare.h"
#include "engine/measure/stopping.h"
#include "engine/measure/trial.h"
#include "engine/results/statistics.h"

namespace tensordyno {
namespace {

// On one batch a model soon learns it by heart, and its gradients would dwindle into unrealistic values.
constexpr int passesPerRestore = 100;
constexpr double secondsPerReport = 0.05;
constexpr double msPerSecond = 1000;

class Timing {
public:
    Timing(const Context& context, Prepared& prepared, Result& result)
        : context_(context),
          executable_(*prepared.executable),
          pass_(*prepared.pass),
          result_(result),
          trains_(result.mode == Mode::training) {}

    void warmUp() {
        context_.report(Phase::warmingUp, 0, executable_.expectedSeconds());
        const Stopwatch watch;
        while (watch.seconds() < context_.warmUpS) {
            if (trains_ && passesSinceRestore_ >= passesPerRestore) restore();
            runUntimed();
        }
    }

    void sample(const PassRule& rule) {
        context_.report(Phase::measuring, 0, executable_.expectedSeconds());
        StoppingRule stopping(rule);
        const Stopwatch watch;
        Stopwatch sinceReport;
        while (!result_.stopReason) {
            runTimed();
            result_.stopReason = stopping.check(result_.samplesMs, watch.seconds());
            if (sinceReport.seconds() < secondsPerReport && !result_.stopReason) continue;
            report(stopping.fraction(result_.samplesMs.size(), watch.seconds()));
            sinceReport = {};
        }
    }

private:
    void restore() {
        requireHealthyResults(executable_, "while training");
        executable_.restoreStartingState();
        passesSinceRestore_ = 0;
    }

    void runUntimed() {
        pass_.run();
        ++passesSinceRestore_;
    }

    void runTimed() {
        if (trains_ && passesSinceRestore_ >= passesPerRestore) {
            restore();
            runUntimed();  // the pause may have let the device's clocks drop
        }
        const Stopwatch watch;
        const std::optional<double> deviceSeconds = pass_.run();
        result_.samplesMs.push_back(watch.seconds() * msPerSecond);
        if (deviceSeconds) result_.deviceSamplesMs.push_back(*deviceSeconds * msPerSecond);
        ++passesSinceRestore_;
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
        context_.listener(Sample{std::ssize(result_.samplesMs),
                                 static_cast<double>(result_.batch) * msPerSecond / recentMs, loss, fraction});
    }

    const Context& context_;
    Executable& executable_;
    Pass& pass_;
    Result& result_;
    bool trains_;
    int passesSinceRestore_ = 1;  // the replay
    std::size_t reported_ = 0;
};

void summariseTimes(Result& result) {
    const double medianMs = median(result.samplesMs);
    if (medianMs <= 0) throw TestFailure(Status::invalid, "the clock did not advance during a pass");
    result.medianMs = medianMs;
    result.meanMs = mean(result.samplesMs);
    result.throughput = static_cast<double>(result.batch) * msPerSecond / medianMs;
    if (result.samplesMs.size() < 3) return;  // too few to say anything about their spread
    result.uncertainty = medianUncertainty(result.samplesMs);
    result.noisy = *result.uncertainty > noisyUncertainty;
}

}  // namespace

Result runBenchmark(const Context& context, const Test& test) {
    return reportFailures(test, context.device.info().id, [&](Result& result) {
        Prepared prepared = prepareTest(context, test, result);
        Timing timing(context, prepared, result);
        timing.warmUp();
        timing.sample(test.rule);
        requireHealthyResults(*prepared.executable, "after the timed passes");
        if (test.mode == Mode::training) {
            requireMovedWeights(*prepared.executable);
        } else {
            requireSameResults(*prepared.executable, prepared.results, "after the timed passes");
        }
        summariseTimes(result);
    });
}

}  // namespace tensordyno
