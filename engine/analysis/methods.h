// What each method of measuring makes of its timed passes.
#pragma once

#include <optional>

#include "engine/core/result.h"

namespace tensordyno {

/// Above this uncertainty, a result is marked as noisy.
inline constexpr double noisyUncertainty = 0.02;

/// The share of all time that stalls may take: passes so slow that the median knows nothing of them.
inline constexpr double mostStalledShare = 0.2;

/// Whether the mean time lies so far above the median.
bool hasStalls(const Result& result);

/// Whether the last timed passes were slower than the first, by more than 5 % and by more than their noise.
bool slowedDown(const Result& result);

constexpr bool usesMean(Method method) {
    return method == Method::aiBenchmark || method == Method::tfCnnBenchmarks || method == Method::llamaBench;
}

/// Fills in the times, the throughput and their spread from `samplesMs`, which is not empty. If it holds only
/// some of the passes, `meanMs` must already be that of all.
/// `itemsPerPass` counts what the result's unit does.
void summariseSamples(Result& result, double itemsPerPass);

/// The time that the throughput comes from.
std::optional<double> passMsOf(const Result& result);

/// By the direct count, so that work which a kernel adds or saves does not change it.
std::optional<double> flopsPerSecondOf(const Result& result);

/// Whether the result could have been reached on a device with that peak.
bool canBePeak(double flopsPerSecond, const Result& result);

/// It can pass 1, since Winograd's method does less than the direct count. Absent if the peak cannot be true.
std::optional<double> shareOfPeak(const Result& result);

}  // namespace tensordyno
