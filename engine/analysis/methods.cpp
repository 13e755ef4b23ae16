#include "engine/analysis/methods.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/analysis/statistics.h"

namespace tensordyno {
namespace {

constexpr double msPerSecond = 1000;
constexpr std::size_t samplesForASpread = 3;

double standardError(std::span<const double> samples) {
    return populationDeviation(samples) / std::sqrt(static_cast<double>(samples.size()));
}

void dropFirstPass(Result& result) {
    result.measurement.firstPassMs = result.measurement.samplesMs.front();
    for (std::vector<double>* perPass :
         {&result.measurement.samplesMs, &result.measurement.deviceSamplesMs, &result.loss}) {
        if (!perPass->empty()) perPass->erase(perPass->begin());
    }
}

std::vector<double> speedsOf(const Result& result, double itemsPerPass) {
    std::vector<double> speeds = result.measurement.samplesMs;
    for (double& speed : speeds) speed = itemsPerPass * msPerSecond / speed;
    return speeds;
}

void addSampleDeviationOfSpeeds(Result& result, double itemsPerPass) {
    const auto count = static_cast<double>(result.measurement.samplesMs.size());
    if (count < 2) return;
    result.measurement.throughputError =
        populationDeviation(speedsOf(result, itemsPerPass)) * std::sqrt(count / (count - 1));
}

void addSpreadOfSpeeds(Result& result, double itemsPerPass) {
    const std::vector<double> speeds = speedsOf(result, itemsPerPass);
    result.measurement.throughputError = standardError(speeds);
    result.measurement.jitter = robustDeviation(speeds);
}

constexpr std::size_t samplesForQuarters = 12;

std::pair<std::span<const double>, std::span<const double>> firstAndLastQuarter(std::span<const double> samples) {
    return {samples.first(samples.size() / 4), samples.last(samples.size() / 4)};
}

void addBurstAndSustained(Result& result, double itemsPerPass) {
    if (result.measurement.samplesMs.size() < samplesForQuarters) return;
    const auto [first, last] = firstAndLastQuarter(result.measurement.samplesMs);
    result.measurement.burstThroughput = itemsPerPass * msPerSecond / median(first);
    result.measurement.sustainedThroughput = itemsPerPass * msPerSecond / median(last);
}

}  // namespace

std::optional<double> passMsOf(const Result& result) {
    if (result.work.method == Method::llamaBench && !result.measurement.samplesMs.empty())
        return msPerSecond / mean(speedsOf(result, 1));  // it takes the mean of the speeds, and not of the times
    return usesMean(result.work.method) ? result.measurement.meanMs : result.measurement.medianMs;
}

bool hasStalls(const Result& result) {
    return result.measurement.medianMs && result.measurement.meanMs &&
           1 - *result.measurement.medianMs / *result.measurement.meanMs > mostStalledShare;
}

bool slowedDown(const Result& result) {
    constexpr double leastDrop = 0.05;
    constexpr double standardErrors = 4;
    if (!result.measurement.burstThroughput || !result.measurement.sustainedThroughput ||
        result.measurement.samplesMs.size() < samplesForQuarters)
        return false;
    const auto [first, last] = firstAndLastQuarter(result.measurement.samplesMs);
    const double noise = standardErrors * std::hypot(medianUncertainty(first), medianUncertainty(last));
    return 1 - *result.measurement.sustainedThroughput / *result.measurement.burstThroughput >
           std::max(leastDrop, noise);
}

void summariseSamples(Result& result, double itemsPerPass) {
    if (result.work.method == Method::aiBenchmark && result.measurement.samplesMs.size() > 1) dropFirstPass(result);
    const std::vector<double>& samples = result.measurement.samplesMs;
    result.measurement.medianMs = median(samples);
    if (result.measurement.sampleStride == 1) result.measurement.meanMs = mean(samples);
    result.measurement.deviationMs = populationDeviation(samples);
    result.measurement.throughput = itemsPerPass * msPerSecond / *passMsOf(result);
    if (result.work.method == Method::tfCnnBenchmarks) addSpreadOfSpeeds(result, itemsPerPass);
    if (result.work.method == Method::llamaBench) addSampleDeviationOfSpeeds(result, itemsPerPass);
    if (result.work.method != Method::learning) addBurstAndSustained(result, itemsPerPass);
    if (samples.size() < samplesForASpread) return;
    result.measurement.uncertainty =
        usesMean(result.work.method) ? standardError(samples) / *result.measurement.meanMs : medianUncertainty(samples);
    if (hasStalls(result)) {
        result.measurement.uncertainty =
            std::max(*result.measurement.uncertainty, 1 - *result.measurement.medianMs / *result.measurement.meanMs);
        if (!usesMean(result.work.method))
            result.measurement.joulesPerItem.reset();  // it has the stalls' energy, and the speed not their time
    }
    result.measurement.noisy = *result.measurement.uncertainty > noisyUncertainty;
}

std::optional<double> flopsPerSecondOf(const Result& result) {
    const std::optional<double> passMs = passMsOf(result);
    if (!result.flops || !passMs) return std::nullopt;
    return static_cast<double>(*result.flops) * msPerSecond / *passMs;
}

bool canBePeak(double flopsPerSecond, const Result& result) {
    constexpr double clockDrift = 1.15;
    constexpr double winogradSaving = 6.25;  // of F(4x4, 5x5)
    const auto maySave = [](const KernelUse& use) {
        const bool isOpaque = use.library.starts_with("cuDNN") || use.library.starts_with("MIOpen");
        return isOpaque || use.kernel.find("inograd") != std::string::npos;
    };
    const double most = clockDrift * (std::ranges::any_of(result.kernelsUsed, maySave) ? winogradSaving : 1);
    return flopsPerSecondOf(result).value_or(0) <= most * flopsPerSecond;
}

std::optional<double> shareOfPeak(const Result& result) {
    const std::optional<double> rate = flopsPerSecondOf(result);
    const bool isKnown = rate > 0 && result.peakFlopsPerS > 0 && canBePeak(*result.peakFlopsPerS, result);
    return isKnown ? std::optional(*rate / *result.peakFlopsPerS) : std::nullopt;
}

}  // namespace tensordyno
