// The yardstick of the training-health suite: the loss of every step on the CPU backend, recorded in the suite's file.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/results/test.h"

namespace tensordyno {

inline constexpr std::string_view healthSuite = "training-health";

/// One batch's loss is erratic, so curves are compared by their means over this many steps.
inline constexpr std::size_t smoothingSteps = 10;

/// Any precision and kernels follow the same curve. Throws a UsageError if the test differs from the suite's otherwise.
void requireRecordedCurve(const Test& test);

/// Throws likewise.
std::vector<double> recordedCpuLoss(const Test& test);

/// For each step, the mean of its loss and those just before.
std::vector<double> smoothed(std::span<const double> loss);

/// How far a smoothed curve may stray from the CPU's, either way. That has at least one step.
double allowedDistance(std::span<const double> cpuLoss);

}  // namespace tensordyno
