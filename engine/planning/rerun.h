// Running a stored run once more. Both throw a UsageError that says what this machine lacks for it.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// As History::reopenFailures would leave it.
RunRecord withFailuresReopened(RunRecord run);

/// The tests of its first device, on these instead. A checkup is planned for them anew.
RunInfo prepareRunOn(const std::vector<std::string>& devices, const RunInfo& earlier, const Inventory& inventory,
                     Catalog catalog);

/// A new run of the same tests on the same devices, whatever ids and drivers those have now.
RunInfo prepareRunAgain(const RunInfo& earlier, const Inventory& inventory, Catalog catalog);

/// One run describes one set-up, so it goes on only where that has not changed.
void requireResumable(const RunRecord& run, const Inventory& inventory);

}  // namespace tensordyno
