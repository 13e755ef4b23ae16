// Charts with the words that let them stand alone, and their drawing as a picture.
#pragma once

#include <QImage>

#include <optional>
#include <vector>

#include "ui/charts/drawing.h"
#include "ui/theme.h"

namespace tensordyno {

struct Poster {
    enum class Look : std::uint8_t { title, subtitle, plain, figure, note, warning };

    struct Caption {
        QString text;
        Look look = Look::plain;
    };

    std::vector<Caption> above;
    std::vector<Drawing> drawings;
    std::vector<Caption> below;
};

struct PictureStyle {
    Theme theme = lightTheme();
    std::optional<ImageSize> size;  ///< in pixels; absent: 1920 wide, and as high as the chart needs
};

/// Opaque, and the same at any screen scale. Throws a UsageError if the size is too small to read, or the chart too
/// long to draw.
QImage drawPoster(const Poster& poster, const PictureStyle& style);

QByteArray pngOf(const QImage& picture);

/// For a server: if the system has no font at all, the application gets the one that is built in.
void ensureFont();

}  // namespace tensordyno
