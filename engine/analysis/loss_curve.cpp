#include "engine/analysis/loss_curve.h"

#include <algorithm>

#include "engine/analysis/statistics.h"

namespace tensordyno {

std::vector<double> smoothed(std::span<const double> loss) {
    std::vector<double> means;
    means.reserve(loss.size());
    for (std::size_t end = 1; end <= loss.size(); ++end)
        means.push_back(mean(loss.first(end).last(std::min(end, smoothingSteps))));
    return means;
}

double allowedDistance(std::span<const double> cpuLoss) {
    constexpr double shareOfFall = 0.1;
    return shareOfFall * (cpuLoss.front() - smoothed(cpuLoss).back());
}

}  // namespace tensordyno
