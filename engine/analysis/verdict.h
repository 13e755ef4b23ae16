// Does this device learn, is it stable, and is the machine sound? The answers of training-health, burn-in and
// acceptance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

struct DeviceVerdict {
    std::string device;
    Precision precision = Precision::fp32;
    std::optional<bool> passes;  ///< absent if nothing failed, but not every test of the suite has passed
    std::string reason;
    std::string suite;
    bool isImported = false;
};

/// One for each device and precision that has a result of the first two, unless it lacks the precision; then
/// acceptance's.
std::vector<DeviceVerdict> verdictsOf(const RunRecord& run);

/// The run's own: it fails if any fails, and passes if it reached its end, every device has one, and all pass.
std::optional<bool> overallVerdict(const RunRecord& run);

/// "pass" or "fail".
std::string_view verdictWord(bool passes);

/// "fp32: fail. Darknet-19 went wrong in step 3, at layer conv14."
std::string verdictText(const DeviceVerdict& verdict);

/// Whether there are results, and all are about learning. Their speeds are then beside the point.
bool isAllAboutHealth(const RunRecord& run);

/// Whether the run reached its end with something measured, no failure, and no verdict against it.
bool succeeded(const RunRecord& run);

}  // namespace tensordyno
