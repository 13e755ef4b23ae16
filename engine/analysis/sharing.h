// Exports get posted, so they must not tell who made them, or where.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

enum class Identifiers : std::uint8_t { removed, kept };

/// Every export passes through this. Paths become file names, UUIDs aliases, hosts "host1" and adapters "adapter1", and
/// what a crashed program printed is dropped. The user's label and notes stay. Doing it twice changes nothing more.
RunRecord forSharing(RunRecord run, Identifiers identifiers = Identifiers::removed);
std::vector<RunRecord> forSharing(std::vector<RunRecord> runs, Identifiers identifiers = Identifiers::removed);

/// The same for text about these devices.
std::vector<std::string> linesForSharing(std::vector<std::string> lines, const std::vector<DeviceInfo>& devices);

// A reason quotes other programs only after one of these, and to its end.
inline constexpr std::string_view lastOutputLead = " Its last output: ";
inline constexpr std::string_view mpiOutputLead = " MPI said: ";

}  // namespace tensordyno
