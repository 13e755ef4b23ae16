#pragma once

#include <string>

#include "db/files.h"
#include "engine/results/run.h"

namespace tensordyno {

struct RunOutcome {
    RunRecord run;
    std::string error;  ///< why it could not be saved, if so
};

/// Does a run, with its progress on standard error: a bar on a terminal, and plain lines elsewhere.
/// Ctrl-C stops the run and keeps what has finished.
RunOutcome runInTerminal(const Locations& locations, const RunInfo& run);

}  // namespace tensordyno
