#pragma once

#include <span>

#include "engine/analysis/checkup/checkup.h"
#include "ui/report/picture_files.h"

namespace tensordyno {

/// A 16:9 page for each, one under another: 1920 × 1080, unless the style has a size for them all. `engine` is the
/// version that measured them. Only for the thread of the window.
QImage drawCheckups(std::span<const Checkup> checkups, const std::string& engine, const PictureStyle& style);

}  // namespace tensordyno
