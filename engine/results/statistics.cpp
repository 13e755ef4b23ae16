#include "engine/results/statistics.h"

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

double medianUncertainty(std::span<const double> samples) {
    constexpr double deviationPerMad = 1.4826;  // both for normal noise
    constexpr double medianPerMeanError = 1.2533;
    const double middle = median(samples);
    std::vector<double> distances;
    distances.reserve(samples.size());
    for (const double sample : samples) distances.push_back(std::abs(sample - middle));
    const double deviation = deviationPerMad * median(distances);
    return medianPerMeanError * deviation / std::sqrt(static_cast<double>(samples.size())) / middle;
}

}  // namespace tensordyno
