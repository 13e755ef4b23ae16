// A file can be edited. That cannot be ruled out, so a run stays marked as imported; but its figures must follow from
// its samples, its tests and its suite.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// For a run whose results are those of its schedule. Throws a UsageError that names the contradiction.
void requireConsistent(const RunRecord& run);
bool isConsistent(const RunRecord& run);

}  // namespace tensordyno
