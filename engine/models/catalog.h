#pragma once

#include "engine/models/tasks.h"

namespace tensordyno {

struct CatalogEntry {
    ModelInfo info;
    Task task;
    std::optional<Variant> variant;  ///< the one that it has beside the usual one
};

/// The unlisted probe included.
const std::vector<CatalogEntry>& catalogEntries();

/// Those of the suite generative. They stand apart because they are too large for whatever goes through all the others.
const std::vector<CatalogEntry>& generativeEntries();

}  // namespace tensordyno
