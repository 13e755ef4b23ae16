#include "engine/results/loss_curve.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "engine/results/json.h"
#include "engine/results/statistics.h"
#include "engine/results/suite.h"

namespace tensordyno {

void requireRecordedCurve(const Test& test) {
    const auto isSame = [&](Test recorded) {
        recorded.precision = test.precision;
        recorded.kernels = test.kernels;
        return recorded == test;
    };
    if (std::ranges::none_of(findSuite(healthSuite).tests, isSame)) {
        throw UsageError(fmt::format(
            "{} is judged by a recorded loss curve, so only its precision and kernels can be changed", test.id));
    }
}

std::vector<double> recordedCpuLoss(const Test& test) {
    requireRecordedCurve(test);
    const Json file = Json::parse(suiteFiles().at(fmt::format("{}.json", healthSuite)));
    return file.at("cpu_loss").at(test.model).get<std::vector<double>>();
}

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
