#pragma once

#include "app/cli/arguments.h"
#include "engine/core/run.h"

namespace tensordyno {

class Ranks;

/// Does a run, with its progress on standard error: a bar on a terminal, and plain lines elsewhere.
/// Ctrl-C stops the run and keeps what has finished. A run that has an id is resumed. In the end it is printed.
/// `launched` is as for the Worker.
ExitCode runInTerminal(const Invocation& invocation, const RunRecord& run, Ranks* launched = nullptr);

}  // namespace tensordyno
