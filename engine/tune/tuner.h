#pragma once

#include "engine/compile/program.h"
#include "engine/runtime/context.h"
#include "engine/runtime/rankings.h"

namespace tensordyno {

/// A speed must not depend on how far a clock let tuning get. Only a software device, whose speed is beside the point
/// and whose compiler is slow, is cut short unasked.
double usualTuningBudgetS(const DeviceInfo& device);

/// Checks and times each distinct step's candidates, the costliest step first, unless the cache knows them. Those that
/// give wrong numbers or have crashed are dropped and described in `result.rejected`. Throws TestFailure if a step has
/// none left.
Rankings tune(const Context& context, const Program& program, Rankings candidates, Result& result);

}  // namespace tensordyno
