#pragma once

#include "engine/core/json.h"
#include "engine/core/run.h"

namespace tensordyno {

/// A result document's `checkups`. Importing ignores them, since they follow from the rest.
Json checkupsJson(const RunRecord& run);

}  // namespace tensordyno
