#pragma once

#include <span>
#include <string>

#include "engine/core/run.h"

namespace tensordyno {

inline constexpr int documentFormat = 1;

/// The JSON result document of one run; for several, a list of theirs. It ends with a line end.
std::string resultsDocument(std::span<const RunRecord> runs);

/// The same for a file, which `import` takes. Throws a UsageError if it would be too large for that.
std::string exportedDocument(std::span<const RunRecord> runs);

}  // namespace tensordyno
