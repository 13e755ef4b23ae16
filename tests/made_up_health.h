#pragma once

#include <limits>

#include "engine/planning/recorded_curve.h"
#include "engine/planning/suite.h"
#include "tests/made_up.h"

namespace tensordyno::made_up {

/// A run of the training-health suite in which every loss is the recorded one.
inline RunRecord healthyRun(const std::string& device = "cpu:0") {
    const std::vector<Test>& tests = findSuite(healthSuite).tests;
    RunRecord run = finishedRun(tests, 10, device);
    for (std::size_t index = 0; index < tests.size(); ++index) {
        Result& result = run.results[index];
        result.loss = result.cpuLoss = recordedCpuLoss(tests[index]);
    }
    return run;
}

inline void fallIll(Result& result, std::int64_t step, const std::string& layer) {
    result.status = Status::invalid;
    result.reason = "Made-up NaN.";
    result.measurement.throughput = result.measurement.medianMs = result.measurement.meanMs = std::nullopt;
    result.failedStep = step;
    result.failedLayer = layer;
    result.loss.resize(step);
    result.loss.back() = std::numeric_limits<double>::quiet_NaN();
}

}  // namespace tensordyno::made_up
