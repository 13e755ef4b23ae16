#include "engine/analysis/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/analysis/methods.h"
#include "engine/analysis/statistics.h"

namespace tensordyno {
namespace {

std::optional<double> stored(const Result& result, std::string_view name) {
    const auto found = result.measurement.values.find(name);
    return found == result.measurement.values.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> extremeMs(const Result& result, std::string_view name) {
    const Measurement& measurement = result.measurement;
    const std::optional<double> ofAll = stored(result, name);
    if (measurement.samplesMs.empty() || (measurement.sampleStride > 1 && !ofAll)) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(measurement.samplesMs);
    return name == fastestPassMetric ? std::min(least, ofAll.value_or(least)) : std::max(most, ofAll.value_or(most));
}

std::optional<double> itemsPerJoule(const Result& result) {
    const std::optional<double>& joules = result.measurement.joulesPerItem;
    return joules > 0 ? std::optional(1 / *joules) : std::nullopt;
}

std::optional<double> firstTokenMs(const Result& result) {
    const LanguageWork& work = result.work.language;
    return work.prompt > 0 && work.generate == 0 ? result.measurement.meanMs : std::nullopt;
}

std::optional<double> shareOfBandwidth(const Result& result) {
    const std::optional<double> bytes = stored(result, bytesPerPassName);
    const std::optional<double> ms = passMsOf(result);
    return bytes && ms && result.peakBytesPerS ? std::optional(*bytes * 1000 / *ms / *result.peakBytesPerS)
                                               : std::nullopt;
}

/// Of one of its repeats.
std::optional<double> phaseMs(const Result& result, std::string_view name) {
    const auto phase = std::ranges::find(result.measurement.phases, name, &PhaseTime::name);
    if (phase == result.measurement.phases.end() || phase->medianMs <= 0 || phase->repeats < 1) return std::nullopt;
    return phase->medianMs / static_cast<double>(phase->repeats);
}

std::optional<double> secondsPerImage(const Result& result) {
    const std::optional<double>& speed = result.measurement.throughput;
    return phaseMs(result, stepsPhase) && speed > 0 ? std::optional(1 / *speed) : std::nullopt;
}

std::optional<double> stepsPerSecond(const Result& result) {
    if (result.unit == "steps/s") return result.measurement.throughput;
    const std::optional<double> ms = phaseMs(result, stepsPhase);
    return ms ? std::optional(1000 * static_cast<double>(result.work.batch) / *ms) : std::nullopt;
}

using enum Direction;
constexpr auto metrics = std::to_array<Metric>({
    {throughputMetric, "speed", "{}", higherIsBetter, [](const Result& r) { return r.measurement.throughput; }},
    {"items_per_joule", "speed per watt", "{} per watt", higherIsBetter, itemsPerJoule},
    {"memory_bytes", "memory", "bytes", lowerIsBetter,
     [](const Result& r) { return std::optional<double>(r.memoryBytes); }},
    {fastestPassMetric, "fastest pass", "ms", lowerIsBetter,
     [](const Result& r) { return extremeMs(r, fastestPassMetric); }},
    {"median_ms", "median pass", "ms", lowerIsBetter, [](const Result& r) { return r.measurement.medianMs; }},
    {"p90_ms", "90th percentile", "ms", lowerIsBetter,
     [](const Result& r) { return percentile(r.measurement.samplesMs, 90); }},
    {"p99_ms", "99th percentile", "ms", lowerIsBetter,
     [](const Result& r) { return percentile(r.measurement.samplesMs, 99); }},
    {slowestPassMetric, "slowest pass", "ms", lowerIsBetter,
     [](const Result& r) { return extremeMs(r, slowestPassMetric); }},
    {firstTokenMetric, "time to the first token", "ms", lowerIsBetter, firstTokenMs},
    {bandwidthShareMetric, "share of the memory's bandwidth", "of the bandwidth", higherIsBetter, shareOfBandwidth},
    {secondsPerImageMetric, "time for a picture", "s", lowerIsBetter, secondsPerImage},
    {stepsPerSecondMetric, "denoising speed", "steps/s", higherIsBetter, stepsPerSecond},
    {"encoder_ms", "time for the encoder", "ms", lowerIsBetter,
     [](const Result& r) { return phaseMs(r, encoderPhase); }},
    {tokenTimeMetric, "time for a token", "ms", lowerIsBetter, [](const Result& r) { return phaseMs(r, tokensPhase); }},
    {fp32DistanceMetric, "distance from fp32", "of the outputs' size", lowerIsBetter},
});

}  // namespace

std::optional<double> Metric::valueIn(const Result& result) const {
    return derive != nullptr ? derive(result) : stored(result, name);
}

std::string Metric::unitFor(std::string_view unitOfThroughput) const {
    return fmt::format(fmt::runtime(unit), unitOfThroughput);
}

std::span<const Metric> allMetrics() { return metrics; }

bool hasLatency(const Result& result) {
    const Work& work = result.work;
    return result.status == Status::ok && work.mode == Mode::inference && !work.language &&
           !isMicrobenchmark(work.model) && metricNamed("p90_ms").valueIn(result);
}

const Metric& metricNamed(std::string_view name) {
    for (const Metric& metric : metrics) {
        if (metric.name == name) return metric;
    }
    throw std::logic_error(fmt::format("there is no metric '{}'", name));
}

}  // namespace tensordyno
