// Has anything become slower? The answer of `compare --fail-below`.
#pragma once

#include "engine/results/comparison.h"

namespace tensordyno {

/// What keeps the other contenders from passing, as sentences; none if they pass. Each is held against the same device
/// in the baseline's run, or else against the baseline. It fails a test in which it is more than `tolerated` slower, or
/// has no speed where the other has one; and it fails if they share no test. No allowance is made for noise.
std::vector<std::string> shortfallsOf(const RunComparison& comparison, std::size_t baseline, double tolerated);

}  // namespace tensordyno
