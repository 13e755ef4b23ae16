#pragma once

#include <optional>
#include <span>

namespace tensordyno {

// All need at least one sample.
double mean(std::span<const double> samples);
double median(std::span<const double> samples);
double geometricMean(std::span<const double> samples);
double populationDeviation(std::span<const double> samples);

/// The standard deviation as the median absolute deviation estimates it, which outliers do not move.
double robustDeviation(std::span<const double> samples);

/// The standard error of the median as a fraction of it. It comes from the median absolute deviation, so that one
/// interrupted pass does not hide how well the others agree.
double medianUncertainty(std::span<const double> samples);

/// By nearest rank: the least sample that so many per cent do not exceed. Absent unless a sample lies above that rank,
/// which takes 10 samples for the 90th, and 100 for the 99th.
std::optional<double> percentile(std::span<const double> samples, std::size_t percent);

}  // namespace tensordyno
