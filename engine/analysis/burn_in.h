#pragma once

#include "engine/analysis/verdict.h"

namespace tensordyno {

/// From all of the run's burn-in results of that device and precision. docs/reference/suites.md has the rules.
DeviceVerdict judgeBurnIn(const RunRecord& run, const std::string& device, Precision precision);

}  // namespace tensordyno
