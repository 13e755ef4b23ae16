#include "engine/measure/stopping.h"

#include <algorithm>
#include <utility>

#include "engine/results/statistics.h"

namespace tensordyno {
namespace {

constexpr std::size_t fewestSamples = 3;
constexpr std::size_t samplesToConverge = 10;
constexpr double secondsToConverge = 1;
constexpr double wantedUncertainty = 0.005;

}  // namespace

std::optional<StopReason> StoppingRule::check(std::span<const double> samples, double elapsedS) {
    const auto stopIf = [](bool done, StopReason reason) { return done ? std::optional(reason) : std::nullopt; };
    if (rule_.iterations)
        return stopIf(std::cmp_greater_equal(samples.size(), *rule_.iterations), StopReason::iterations);
    if (samples.size() < fewestSamples) return std::nullopt;
    if (rule_.durationS) return stopIf(elapsedS >= *rule_.durationS, StopReason::duration);
    if (samples.size() >= std::max(samplesToConverge, nextLook_) && elapsedS >= secondsToConverge) {
        nextLook_ = samples.size() + samples.size() / 10;  // the device idles while the samples are sorted
        if (medianUncertainty(samples) <= wantedUncertainty) return StopReason::converged;
    }
    return stopIf(elapsedS >= rule_.timeLimitS, StopReason::timeLimit);
}

double StoppingRule::fraction(std::size_t samples, double elapsedS) const {
    const auto count = static_cast<double>(samples);
    if (rule_.iterations) return count / static_cast<double>(*rule_.iterations);
    return std::min({1.0, count / fewestSamples, elapsedS / rule_.durationS.value_or(rule_.timeLimitS)});
}

}  // namespace tensordyno
