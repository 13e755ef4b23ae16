// Makes one picture of a machine from what each API's runner saw of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// The value of an environment variable, if it is set.
using Environment = std::function<std::optional<std::string>(const char* name)>;

/// `surveys` are in the order of apiNames.
Inventory mergeSurveys(const std::vector<Inventory>& surveys, const Environment& environment);

/// Whether a user who did not ask about its API should hear of it.
inline bool matters(const Problem& problem) { return problem.kind != ProblemKind::noCard; }

/// A line for each problem that matters. One that several APIs share is said once.
std::vector<std::string> problemLines(const std::vector<Problem>& problems);

}  // namespace tensordyno
