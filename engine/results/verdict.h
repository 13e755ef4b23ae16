// Does this device learn? The answer of the training-health suite.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/results/run.h"

namespace tensordyno {

struct HealthVerdict {
    std::string device;
    Precision precision = Precision::fp32;
    std::optional<bool> passes;  ///< absent if nothing failed, but not every test of the suite has passed
    std::string reason;
};

/// One for each device and precision that has a training-health result, unless the device lacks the precision.
std::vector<HealthVerdict> verdictsOf(const RunRecord& run);

/// The run's own: it fails if any fails, and passes if it reached its end and all pass.
std::optional<bool> overallVerdict(const RunRecord& run);

/// "pass" or "fail".
std::string_view verdictWord(bool passes);

/// "fp32: fail. Darknet-19 went wrong in step 3, at layer conv14."
std::string verdictText(const HealthVerdict& verdict);

/// Whether there are results, and all are about learning. Their speeds are then beside the point.
bool isAllAboutHealth(const RunRecord& run);

}  // namespace tensordyno
