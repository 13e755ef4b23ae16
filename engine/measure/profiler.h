#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

/// Runs passes step by step, so that each step finds the caches as a pass leaves them, and gives each its median time.
/// `whole` is timed in between, since a device's speed may have changed since the timed passes.
void addProfile(const Context& context, Executable& executable, Pass& whole, Result& result);

}  // namespace tensordyno
