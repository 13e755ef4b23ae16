#pragma once

#include "engine/measure/executable.h"

namespace tensordyno {

/// Runs passes step by step, so that each step finds the caches as a pass leaves them, and gives each its median time.
std::vector<StepTime> profileSteps(const Context& context, Executable& executable);

}  // namespace tensordyno
