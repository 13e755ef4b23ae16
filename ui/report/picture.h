#pragma once

#include <QImage>

#include <cstddef>
#include <optional>
#include <span>

#include "engine/results/run.h"
#include "ui/theme.h"

namespace tensordyno {

struct PictureOptions {
    Theme theme = lightTheme();
    std::optional<ImageSize> size;  ///< in pixels; absent: 1920 wide, and as high as the chart needs
    std::optional<std::size_t> baseline;
};

/// An opaque bar chart that stands alone: it names its work, devices, drivers, libraries and date. It does not
/// depend on the screen's scale. Throws a UsageError if the size is too small to read, or the chart too long to draw.
QImage drawPicture(std::span<const RunRecord> runs, const PictureOptions& options);

/// Writes a PNG, whole or not at all.
void savePicture(const QString& path, const QImage& picture);

}  // namespace tensordyno
