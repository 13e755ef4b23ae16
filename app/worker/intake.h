#pragma once

#include "app/worker/runner_process.h"
#include "db/files.h"
#include "engine/core/run.h"

namespace tensordyno {

/// Asks runners what a checkup must know of each of its devices before the first test. It blocks. What a device does
/// not answer is left out, and its tests will then say what is wrong.
std::vector<DeviceFacts> gatherFacts(const Locations& locations, const RunInfo& run, const CancelCheck& cancelled);

}  // namespace tensordyno
