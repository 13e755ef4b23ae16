// Posters as PNG, SVG and PDF. Each is the same at any screen scale, and throws a UsageError if it would be unreadable.
#pragma once

#include <optional>

#include "ui/report/poster.h"

namespace tensordyno {

struct PictureStyle {
    Theme theme = lightTheme();
    std::optional<ImageSize> size;  ///< in pixels; absent: 1920 wide, and 1080 high for a page
    bool hasPages = false;          ///< for long charts that are no rankings too
};

/// What each of its pictures shows. Rankings always come in pages.
std::vector<Poster> picturesOf(const Poster& poster, const PictureStyle& style);
QImage drawPage(const Poster& page, const PictureStyle& style);

/// One opaque picture: a page if the poster has just one, and else as high as it needs.
QImage drawPoster(const Poster& poster, const PictureStyle& style);

QByteArray pngOf(const QImage& picture);

/// Further pages go to NAME-page-2.png and so on, and replace only an earlier export's. It returns the files.
QStringList writePictures(const QString& path, const Poster& poster, const PictureStyle& style);

QByteArray svgOf(const Poster& poster, const Theme& theme);
QByteArray svgOf(const Drawing& drawing, int width, const Theme& theme, const QFont& font);

/// On pages of A4, lying.
QByteArray pdfOf(const Poster& poster, const Theme& theme);

/// For a server: if the system has no font at all, the application gets the one that is built in.
void ensureFont();

}  // namespace tensordyno
