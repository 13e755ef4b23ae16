#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

/// Trains for the test's `iterations` on generated data. The result is invalid, and names the step and the layer, as
/// soon as a step goes wrong or the loss strays from `cpuLoss`. That has an entry for each step, or none while it is
/// recorded.
void learn(const Context& context, const Test& test, const std::vector<double>& cpuLoss, Result& result);

}  // namespace tensordyno
