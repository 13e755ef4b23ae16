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

}  // namespace tensordyno
