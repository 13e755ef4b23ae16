// Charts with the words that let them stand alone, and their layout on pages.
#pragma once

#include <QImage>
#include <vector>

#include "ui/charts/drawing.h"
#include "ui/theme.h"

namespace tensordyno {

struct Poster {
    enum class Look : std::uint8_t { title, subtitle, plain, figure, note, warning, heading, subheading };

    struct Caption {
        QString text;
        Look look = Look::plain;
    };

    /// How it takes to a page: in its middle, filling it, or from the top as a document does.
    enum class Layout : std::uint8_t { centred, filling, flowing };

    std::vector<Caption> above;
    std::vector<Drawing> drawings;
    std::vector<Caption> below;
    QImage logo;
    Layout layout = Layout::centred;
    bool staysWhole = false;  ///< even where pages are asked for
    int chartPixels = 15;     ///< the size of its charts' type
};

/// Posters are laid out at this width, and then scaled.
inline constexpr int pageWidth = 1280;
inline constexpr int pageMargin = 40;

QFont posterFont(int pixels, QFont::Weight weight = QFont::Normal);
int naturalHeightOf(const Poster& poster);

/// Each has all the words, and its number. Charts that fill their pages get as large a type as fits.
std::vector<Poster> pagesOf(const Poster& poster, int pageHeight);

/// For words among a document's drawings.
Drawing captionDrawing(const Poster::Caption& caption);

/// Scaled to fit. Throws a UsageError if that makes it too small to read.
void paintPoster(ChartPainter& canvas, const Poster& poster, const Theme& theme, const QSize& size);

}  // namespace tensordyno
