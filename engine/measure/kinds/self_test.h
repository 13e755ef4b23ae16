#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

/// Runs every candidate of the operator table in the result's precision, until the tuning budget is spent. The notes
/// say how far it came, and hold the source of each kernel that runners died of.
void runSelfTest(const Context& context, Result& result);

}  // namespace tensordyno
