#include "engine/results/methods.h"

#include <cmath>
#include <vector>

#include "engine/results/statistics.h"

namespace tensordyno {
namespace {

constexpr double msPerSecond = 1000;
constexpr std::size_t samplesForASpread = 3;

double standardError(std::span<const double> samples) {
    return populationDeviation(samples) / std::sqrt(static_cast<double>(samples.size()));
}

void dropFirstPass(Result& result) {
    result.firstPassMs = result.samplesMs.front();
    for (std::vector<double>* perPass : {&result.samplesMs, &result.deviceSamplesMs, &result.loss}) {
        if (!perPass->empty()) perPass->erase(perPass->begin());
    }
}

void addSpreadOfSpeeds(Result& result, double itemsPerPass) {
    std::vector<double> speeds = result.samplesMs;
    for (double& speed : speeds) speed = itemsPerPass * msPerSecond / speed;
    result.throughputError = standardError(speeds);
    result.jitter = robustDeviation(speeds);
}

}  // namespace

void summariseSamples(Result& result, double itemsPerPass) {
    if (result.method == Method::aiBenchmark && result.samplesMs.size() > 1) dropFirstPass(result);
    const std::vector<double>& samples = result.samplesMs;
    result.medianMs = median(samples);
    result.meanMs = mean(samples);
    result.deviationMs = populationDeviation(samples);
    result.throughput = itemsPerPass * msPerSecond / *passMsOf(result);
    if (result.method == Method::tfCnnBenchmarks) addSpreadOfSpeeds(result, itemsPerPass);
    if (samples.size() < samplesForASpread) return;
    result.uncertainty = usesMean(result.method) ? standardError(samples) / *result.meanMs : medianUncertainty(samples);
    result.noisy = *result.uncertainty > noisyUncertainty;
}

std::optional<double> flopsPerSecondOf(const Result& result) {
    const std::optional<double> passMs = passMsOf(result);
    if (!result.flops || !passMs) return std::nullopt;
    return static_cast<double>(*result.flops) * msPerSecond / *passMs;
}

}  // namespace tensordyno
