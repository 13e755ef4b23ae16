#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// As `run` and `show` print it. Results that all come from another benchmark's method are laid out in its manner.
void printRun(const RunRecord& run, bool json);

}  // namespace tensordyno
