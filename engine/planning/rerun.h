// Running a stored run once more. Both throw a UsageError that says what this machine lacks for it.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// A new run of the same tests on the same devices, whatever ids and drivers those have now.
RunInfo prepareRunAgain(const RunInfo& earlier, const Inventory& inventory, Catalog catalog);

/// One run describes one set-up, so it goes on only where that has not changed.
void requireResumable(const RunRecord& run, const Inventory& inventory);

}  // namespace tensordyno
