// How a loss curve is held against the recorded one.
#pragma once

#include <span>
#include <vector>

namespace tensordyno {

/// One batch's loss is erratic, so curves are compared by their means over this many steps.
inline constexpr std::size_t smoothingSteps = 10;

/// For each step, the mean of its loss and those just before.
std::vector<double> smoothed(std::span<const double> loss);

/// How far a smoothed curve may stray from the CPU's, either way. That has at least one step.
double allowedDistance(std::span<const double> cpuLoss);

}  // namespace tensordyno
