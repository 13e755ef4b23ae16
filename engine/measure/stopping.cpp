#include "engine/measure/stopping.h"

#include <algorithm>
#include <utility>

#include "engine/analysis/methods.h"
#include "engine/analysis/statistics.h"

namespace tensordyno {
namespace {

constexpr std::size_t fewestSamples = 3;
constexpr std::size_t samplesToConverge = 10;
constexpr double secondsToConverge = 1;
constexpr double wantedUncertainty = 0.005;

// AI Benchmark goes past its time limit for so many passes, but begins none after so many seconds.
constexpr std::size_t aiBenchmarkWantedPasses = 5;
constexpr double aiBenchmarkLastStartS = 100;

// tf_cnn_benchmarks has no time limit. Its warm-up gets this share of ours, on top.
constexpr double tfCnnWarmUpShare = 0.2;

std::optional<StopReason> stopIf(bool done, StopReason reason) { return done ? std::optional(reason) : std::nullopt; }

}  // namespace

bool StoppingRule::isWarm(std::size_t passes, double elapsedS, double usualS) const {
    if (rule_.method == Method::aiBenchmark) return true;
    if (rule_.method != Method::tfCnnBenchmarks) return elapsedS >= usualS;
    return passes >= tfCnnWarmUpSteps || elapsedS >= tfCnnWarmUpShare * rule_.timeLimitS;
}

std::size_t StoppingRule::keptOf(std::size_t passes) const {
    return rule_.method == Method::aiBenchmark ? passes - 1 : passes;
}

std::optional<StopReason> StoppingRule::check(std::span<const double> samples, double elapsedS) {
    const std::size_t kept = keptOf(samples.size());
    if (rule_.iterations) return stopIf(std::cmp_greater_equal(kept, *rule_.iterations), StopReason::iterations);
    if (rule_.durationS) return stopIf(kept >= fewestSamples && elapsedS >= *rule_.durationS, StopReason::duration);
    if (rule_.method == Method::aiBenchmark) {
        if (samples.size() >= aiBenchmarkPasses) return StopReason::iterations;
        const double limitS = samples.size() < aiBenchmarkWantedPasses ? aiBenchmarkLastStartS : rule_.timeLimitS;
        return stopIf(elapsedS >= limitS, StopReason::timeLimit);
    }
    if (rule_.method == Method::llamaBench) {
        if (kept >= llamaBenchRepeats) return StopReason::iterations;
        return stopIf(elapsedS >= rule_.timeLimitS, StopReason::timeLimit);
    }
    if (rule_.method == Method::tfCnnBenchmarks) {
        if (kept >= tfCnnTimedSteps) return StopReason::iterations;
    } else if (hasConverged(samples, elapsedS)) {
        return StopReason::converged;
    }
    return stopIf(kept >= fewestSamples && elapsedS >= rule_.timeLimitS, StopReason::timeLimit);
}

bool StoppingRule::hasConverged(std::span<const double> samples, double elapsedS) {
    if (samples.size() < std::max(samplesToConverge, nextLook_) || elapsedS < secondsToConverge) return false;
    nextLook_ = samples.size() + samples.size() / 10;  // the device idles while the samples are sorted
    return medianUncertainty(samples) <= wantedUncertainty;
}

double StoppingRule::fraction(std::size_t samples, double elapsedS) const {
    const auto count = static_cast<double>(keptOf(samples));
    if (rule_.iterations) return count / static_cast<double>(*rule_.iterations);
    const double byTime = std::min({1.0, count / fewestSamples, elapsedS / rule_.durationS.value_or(rule_.timeLimitS)});
    if (rule_.durationS || !usesMean(rule_.method)) return byTime;
    const std::size_t planned = rule_.method == Method::aiBenchmark  ? aiBenchmarkPasses
                                : rule_.method == Method::llamaBench ? llamaBenchRepeats
                                                                     : tfCnnTimedSteps;
    return std::max(byTime, static_cast<double>(samples) / static_cast<double>(planned));
}

}  // namespace tensordyno
