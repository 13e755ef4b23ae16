// The yardstick of the training-health suite: the loss of every step on the CPU backend, recorded in the suite's file.
#pragma once

#include <string_view>
#include <vector>

#include "engine/core/test.h"

namespace tensordyno {

inline constexpr std::string_view healthSuite = "training-health";

/// Any precision and kernels follow the same curve. Throws a UsageError if the test differs from the suite's otherwise.
void requireRecordedCurve(const Test& test);

/// Throws likewise.
std::vector<double> recordedCpuLoss(const Test& test);

}  // namespace tensordyno
