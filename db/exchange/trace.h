#pragma once

#include <span>
#include <string>

#include "engine/core/run.h"

namespace tensordyno {

/// The profiles as Chrome's trace events, which Perfetto opens: a process for each result, with its steps end to end.
/// Throws a UsageError if there are none.
std::string traceDocument(std::span<const RunRecord> runs);

}  // namespace tensordyno
