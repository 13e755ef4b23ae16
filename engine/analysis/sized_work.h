#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// A result's work, parted into the sizes that a user can sweep and all the rest.
struct SizedWork {
    std::vector<Dimension> axes;  ///< a file's named ones, and then its size
    std::string rest;             ///< a key
    std::string title;            ///< of the rest
};

/// The work may have lost what a comparison looks across.
SizedWork sizedWorkOf(const ModelInfo& model, Work work);

}  // namespace tensordyno
