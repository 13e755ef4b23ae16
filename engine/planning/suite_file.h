#pragma once

#include "engine/core/json.h"
#include "engine/planning/suite.h"

namespace tensordyno {

/// A suite file's tests with its defaults filled in, each once for every one of its modes. An entry with "suite" stands
/// for all of that suite's.
std::vector<Json> entriesOf(const Json& file);

}  // namespace tensordyno
