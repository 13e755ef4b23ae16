#include "engine/analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tensordyno {

double mean(std::span<const double> samples) {
    return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double median(std::span<const double> samples) {
    std::vector<double> sorted(samples.begin(), samples.end());
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double geometricMean(std::span<const double> samples) {
    double logarithms = 0;
    for (const double sample : samples) logarithms += std::log(sample);
    return std::exp(logarithms / static_cast<double>(samples.size()));
}

double populationDeviation(std::span<const double> samples) {
    const double middle = mean(samples);
    double squares = 0;
    for (const double sample : samples) squares += (sample - middle) * (sample - middle);
    return std::sqrt(squares / static_cast<double>(samples.size()));
}

double robustDeviation(std::span<const double> samples) {
    constexpr double deviationPerMad = 1.4826;  // for normal noise
    const double middle = median(samples);
    std::vector<double> distances;
    distances.reserve(samples.size());
    for (const double sample : samples) distances.push_back(std::abs(sample - middle));
    return deviationPerMad * median(distances);
}

double medianUncertainty(std::span<const double> samples) {
    constexpr double medianPerMeanError = 1.2533;  // for normal noise
    const double meanError = robustDeviation(samples) / std::sqrt(static_cast<double>(samples.size()));
    return medianPerMeanError * meanError / median(samples);
}

std::optional<double> percentile(std::span<const double> samples, std::size_t percent) {
    const std::size_t rank = (samples.size() * percent + 99) / 100;
    if (rank >= samples.size()) return std::nullopt;
    std::vector<double> sorted(samples.begin(), samples.end());
    std::ranges::nth_element(sorted, sorted.begin() + static_cast<std::ptrdiff_t>(rank - 1));
    return sorted[rank - 1];
}

}  // namespace tensordyno
