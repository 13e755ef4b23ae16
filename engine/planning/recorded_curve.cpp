#include "engine/planning/recorded_curve.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "engine/core/json.h"
#include "engine/planning/suite.h"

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

}  // namespace tensordyno
