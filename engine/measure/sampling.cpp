#include "engine/measure/sampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/analysis/methods.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/statistics.h"
#include "engine/measure/pauses.h"
#include "engine/measure/stopping.h"
#include "engine/runtime/trial.h"
#include "engine/system/sensors/monitor.h"

namespace tensordyno {
namespace {

constexpr double secondsPerReport = 0.05;

// Starting over leaves no trace of a pause, such as cold clocks, but must neither go on for ever nor waste a long test.
constexpr int mostAttempts = 3;
constexpr double longestRepeatedS = 60;
constexpr int mostPausesInARow = 10;

std::array<std::vector<double>*, 3> listsOf(Result& result) {
    return {&result.measurement.samplesMs, &result.measurement.deviceSamplesMs, &result.loss};
}

void dropLastSample(Result& result) {
    for (std::vector<double>* list : listsOf(result)) {
        if (!list->empty()) list->pop_back();
    }
}

void dropEveryOtherSample(Result& result) {
    for (std::vector<double>* list : listsOf(result)) {
        for (std::size_t index = 0; index < list->size(); index += 2) (*list)[index / 2] = (*list)[index];
        list->resize((list->size() + 1) / 2);
    }
    result.measurement.sampleStride *= 2;
}

struct Tally {
    double sum = 0;
    Index count = 0;
    double least = std::numeric_limits<double>::infinity();
    double most = 0;

    void add(double value) {
        sum += value;
        ++count;
        least = std::min(least, value);
        most = std::max(most, value);
    }
    double mean() const { return sum / static_cast<double>(count); }
};

/// One attempt at a test's timed passes.
class Timing {
public:
    Timing(const Context& context, const TimedLoop& loop, const PassRule& rule, Result& result)
        : context_(context), loop_(loop), rule_(rule), result_(result), stopping_(rule) {}

    /// It leaves the result without a stop reason if it must start over.
    void run(bool mayStartOver) {
        for (std::vector<double>* list : listsOf(result_)) list->clear();
        result_.measurement.sampleStride = 1;
        warmUp();
        context_.report(Phase::measuring, 0, loop_.expectedSeconds);
        if (context_.sensors != nullptr) context_.sensors->openWindow();
        pauses_.takePausedSeconds();
        while (!result_.measurement.stopReason) {
            const Stopwatch lap;
            const Index passes = loop_.runTimed();
            const bool wasPaused = notePause();
            const bool startsOver = wasPaused && mayStartOver && timedS_ <= longestRepeatedS;
            const int agreed = context_.largestOfAll(startsOver ? startOver : wasPaused ? dropSample : 0);
            if (agreed == startOver) return;
            agreed == dropSample ? dropPausedSample() : keepSample(passes, lap.seconds());
        }
        finish();
    }

    double pausedSeconds() const { return pausedS_; }

private:
    static constexpr int dropSample = 1;
    static constexpr int startOver = 2;

    void warmUp() const {
        context_.report(Phase::warmingUp, 0, loop_.expectedSeconds);
        const Stopwatch watch;
        const auto isWarm = [&](std::size_t passes) {
            return context_.largestOfAll(stopping_.isWarm(passes, watch.seconds(), context_.warmUpS) ? 1 : 0) > 0;
        };
        for (std::size_t passes = 0; !isWarm(passes); ++passes) loop_.runUntimed();
    }

    bool notePause() {
        const double seconds = pauses_.takePausedSeconds();
        pausedS_ += seconds;
        return seconds > 0;
    }

    void dropPausedSample() {
        dropLastSample(result_);
        context_.report(Phase::measuring, 0, loop_.expectedSeconds);
        if (++pausesInARow_ < mostPausesInARow) return;
        throw TestFailure(Status::cancelled,
                          "The program was paused in pass after pass. Run the test again, undisturbed.");
    }

    void keepSample(Index passes, double seconds) {
        pausesInARow_ = 0;
        passes_ += passes;
        timedS_ += seconds;
        recent_.add(result_.measurement.samplesMs.back());
        if (samples_ > 0) afterFirst_.add(result_.measurement.samplesMs.back());
        const std::optional<double> loss = result_.loss.empty() ? std::nullopt : std::optional(result_.loss.back());
        if (samples_++ % result_.measurement.sampleStride != 0) dropLastSample(result_);
        if (result_.measurement.samplesMs.size() >= mostSamplesKept && !rule_.iterations) {
            dropEveryOtherSample(result_);
            stopping_ = StoppingRule(rule_);
        }
        const std::optional<StopReason> own = stopping_.check(result_.measurement.samplesMs, timedS_);
        if (const int reason = context_.largestOfAll(own ? static_cast<int>(*own) : -1); reason >= 0)
            result_.measurement.stopReason = static_cast<StopReason>(reason);
        if (sinceReport_.seconds() < secondsPerReport && !result_.measurement.stopReason) return;
        context_.listener(Sample{samples_, loop_.itemsPerPass * msPerSecond / recent_.mean(), loss,
                                 stopping_.fraction(result_.measurement.samplesMs.size(), timedS_)});
        recent_ = {};
        sinceReport_ = {};
    }

    void finish() {
        result_.measurement.timedS = timedS_;
        if (result_.measurement.sampleStride > 1) {
            result_.measurement.meanMs = afterFirst_.mean();
            result_.measurement.values.emplace(fastestPassMetric, afterFirst_.least);
            result_.measurement.values.emplace(slowestPassMetric, afterFirst_.most);
        }
        if (context_.sensors != nullptr) {
            result_.sensors = context_.sensors->closeWindow();
            result_.link = context_.sensors->inspect().link;
        }
        if (result_.sensors && result_.sensors->energyJ && pausedS_ == 0)
            result_.measurement.joulesPerItem =
                *result_.sensors->energyJ / (static_cast<double>(passes_) * loop_.itemsPerPass);
    }

    const Context& context_;
    const TimedLoop& loop_;
    const PassRule& rule_;
    Result& result_;
    StoppingRule stopping_;
    PauseWatch pauses_;
    Index samples_ = 0;
    Index passes_ = 0;
    double timedS_ = 0;
    double pausedS_ = 0;
    int pausesInARow_ = 0;
    Tally recent_;
    Tally afterFirst_;  // which one method leaves out, and which among so many decides nothing else
    Stopwatch sinceReport_;
};

}  // namespace

TimedLoop timedLoopOf(Pass& pass, Index copies, double itemsPerPass, double expectedSeconds, Result& result) {
    const auto runTimed = [&pass, &result, copies] {
        const double toMs = msPerSecond / static_cast<double>(copies);
        const Stopwatch watch;
        const std::optional<double> deviceSeconds = pass.run();
        result.measurement.samplesMs.push_back(watch.seconds() * toMs);
        if (deviceSeconds) result.measurement.deviceSamplesMs.push_back(*deviceSeconds * toMs);
        return copies;
    };
    return {itemsPerPass, expectedSeconds, [&pass] { pass.run(); }, runTimed};
}

void takeSamples(const Context& context, const TimedLoop& loop, const PassRule& rule, Result& result) {
    double pausedS = 0;
    for (int attempt = 1; !result.measurement.stopReason; ++attempt) {
        Timing timing(context, loop, rule, result);
        timing.run(loop.startsOverAfterPause && attempt < mostAttempts);
        pausedS += timing.pausedSeconds();
    }
    if (pausedS > 0)
        result.notes.push_back(
            fmt::format("The program was paused for {:.1f} s, so those passes were measured again.", pausedS));
    context.afterTiming(loop.runUntimed);
}

void deriveFigures(const TimedLoop& loop, Result& result) {
    if (median(result.measurement.samplesMs) <= 0)
        throw TestFailure(Status::invalid, "the clock did not advance during a pass");
    summariseSamples(result, loop.itemsPerPass);
    if (result.work.method == Method::tfCnnBenchmarks && result.measurement.stopReason == StopReason::timeLimit)
        result.notes.push_back(fmt::format("The time limit came before {} steps were timed.", tfCnnTimedSteps));
}

}  // namespace tensordyno
