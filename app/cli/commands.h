// The commands. Each prints its answer on standard output, and throws a UsageError on bad input.
#pragma once

#include "app/cli/arguments.h"
#include "engine/core/run.h"

namespace tensordyno {

class History;

// device_commands.cpp
ExitCode devicesCommand(const Invocation& invocation);
ExitCode doctorCommand(const Invocation& invocation);

// listing_commands.cpp
ExitCode modelsCommand(const Invocation& invocation);
ExitCode suitesCommand(const Invocation& invocation);

// workload_commands.cpp
ExitCode describeCommand(const Invocation& invocation);
ExitCode runCommand(const Invocation& invocation);
ExitCode rerunCommand(const Invocation& invocation);
ExitCode resumeCommand(const Invocation& invocation);
ExitCode dumpCommand(const Invocation& invocation);

// history_commands.cpp
ExitCode historyCommand(const Invocation& invocation);
ExitCode comparisonsCommand(const Invocation& invocation);
ExitCode showCommand(const Invocation& invocation);
ExitCode referencesCommand(const Invocation& invocation);
ExitCode annotateCommand(const Invocation& invocation);
ExitCode deleteCommand(const Invocation& invocation);
ExitCode restoreCommand(const Invocation& invocation);

/// Only the commands that add runs create a history.
History existingHistory(const Invocation& invocation);

/// Those that the command's operands name.
std::vector<RunRecord> namedRuns(const Invocation& invocation);

// compare_command.cpp
ExitCode compareCommand(const Invocation& invocation);

// exchange_commands.cpp
ExitCode exportCommand(const Invocation& invocation);
ExitCode importCommand(const Invocation& invocation);

// For `run --report`. The file's ending says the format.
void requireReportFile(const std::string& file);
void writeReport(const Invocation& invocation, const RunRecord& run);

}  // namespace tensordyno
