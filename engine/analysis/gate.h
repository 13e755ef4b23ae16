// Has anything become slower, or too slow? The answers of `compare --fail-below` and `--fail-above-ms`.
#pragma once

#include "engine/analysis/comparison.h"

namespace tensordyno {

/// What keeps the other contenders from passing, as sentences; none if they pass. Each is held against the same device
/// in the baseline's run, or else against the baseline. A test fails if it is more than `tolerated` slower, with no
/// allowance for noise. So does whatever evidence is missing on either side: a device, a test, a repeat, a run's end.
std::vector<std::string> shortfallsOf(const RunComparison& comparison, std::size_t baseline, double tolerated);

/// Likewise for each test of each contender whose time, by that metric, is above the limit or was not measured.
std::vector<std::string> excessesOf(const RunComparison& comparison, const Metric& time, double limitMs);

}  // namespace tensordyno
