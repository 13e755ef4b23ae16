#include "ui/report/poster.h"

#include <fmt/core.h>

#include <QCoreApplication>
#include <QGuiApplication>
#include <QPainter>
#include <algorithm>
#include <cmath>

namespace tensordyno {
namespace {

using Captions = std::vector<Poster::Caption>;

constexpr int textWidth = pageWidth - 2 * pageMargin;
constexpr int gap = 18;
constexpr QSize logoRoom(200, 60);
constexpr double leastReadableScale = 0.4;
constexpr double mostChartStretch = 1.6;

struct Paragraph {
    QString text;
    QFont font;
    QColor Theme::* color;
    int spaceAbove = 0;

    [[nodiscard]] int height(int width) const {
        return QFontMetrics(font).boundingRect(0, 0, width, 0, Qt::TextWordWrap, text).height() + 4 + spaceAbove;
    }

    void paint(QPainter& painter, const QPoint& corner, int width, const Theme& theme) const {
        painter.setFont(font);
        painter.setPen(theme.*color);
        painter.drawText(QRect(corner + QPoint(0, spaceAbove), QSize(width, height(width))),
                         Qt::TextWordWrap | Qt::TextDontClip, text);
    }
};

Paragraph paragraphOf(const Poster::Caption& caption) {
    switch (caption.look) {
        case Poster::Look::title: return {caption.text, posterFont(26, QFont::DemiBold), &Theme::text};
        case Poster::Look::subtitle: return {caption.text, posterFont(15), &Theme::muted};
        case Poster::Look::figure: return {caption.text, posterFont(18, QFont::DemiBold), &Theme::text};
        case Poster::Look::note: return {caption.text, posterFont(13), &Theme::muted};
        case Poster::Look::warning: return {caption.text, posterFont(13), &Theme::warning};
        case Poster::Look::heading: return {caption.text, posterFont(20, QFont::DemiBold), &Theme::text, 10};
        case Poster::Look::subheading: return {caption.text, posterFont(16, QFont::DemiBold), &Theme::text, 6};
        case Poster::Look::plain: break;
    }
    return {caption.text, posterFont(15), &Theme::text, 8};
}

int heightOf(const Captions& captions, int width) {
    int height = 0;
    for (const Poster::Caption& caption : captions) height += paragraphOf(caption).height(width);
    return height;
}

void paintCaptions(QPainter& painter, const Captions& captions, int top, int width, const Theme& theme) {
    for (const Poster::Caption& caption : captions) {
        paragraphOf(caption).paint(painter, {pageMargin, top}, width, theme);
        top += paragraphOf(caption).height(width);
    }
}

int headWidthOf(const Poster& poster) { return textWidth - (poster.logo.isNull() ? 0 : logoRoom.width() + gap); }

int headHeightOf(const Poster& poster) {
    return pageMargin +
           std::max(heightOf(poster.above, headWidthOf(poster)), poster.logo.isNull() ? 0 : logoRoom.height()) + gap;
}

int footHeightOf(const Poster& poster) { return gap + heightOf(poster.below, textWidth) + pageMargin * 3 / 4; }

void paintLogo(QPainter& painter, const QImage& logo, int right) {
    const QSize size = logo.size().scaled(logoRoom, Qt::KeepAspectRatio);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(QRect({right - size.width(), pageMargin}, size), logo);
}

Poster numbered(Poster page, std::size_t number, std::size_t count) {
    if (count > 1 && page.above.size() > 1)
        page.above[1].text += QCoreApplication::translate("Poster", " · page %1 of %2").arg(number).arg(count);
    return page;
}

}  // namespace

QFont posterFont(int pixels, QFont::Weight weight) {
    QFont font = QGuiApplication::font();
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting);  // hinted widths would not survive scaling
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return font;
}

int naturalHeightOf(const Poster& poster) {
    return headHeightOf(poster) + heightOf(poster.drawings, posterFont(poster.chartPixels)) + footHeightOf(poster);
}

std::vector<Poster> pagesOf(const Poster& poster, int pageHeight) {
    constexpr int largestChartPixels = 21;
    Poster blank = poster;
    blank.drawings.clear();
    const int room = std::max(pageHeight / 2, pageHeight - naturalHeightOf(numbered(blank, 99, 99)));
    const std::vector<std::vector<Drawing>> filled = fillPages(poster.drawings, room, posterFont(poster.chartPixels));
    const auto allFitIn = [&](const QFont& font) {
        return std::ranges::all_of(filled,
                                   [&](const std::vector<Drawing>& page) { return heightOf(page, font) <= room; });
    };
    while (poster.layout == Poster::Layout::filling && blank.chartPixels < largestChartPixels &&
           allFitIn(posterFont(blank.chartPixels + 1)))
        ++blank.chartPixels;
    std::vector<Poster> pages;
    for (const std::vector<Drawing>& drawings : filled) {
        pages.push_back(numbered(blank, pages.size() + 1, filled.size()));
        pages.back().drawings = drawings;
    }
    return pages;
}

Drawing captionDrawing(const Poster::Caption& caption) {
    const Paragraph paragraph = paragraphOf(caption);
    return {.height = [paragraph](const QFont& /*font*/) { return paragraph.height(textWidth); },
            .paint = [paragraph](QPainter& painter, const QSize& /*size*/, const Theme& theme,
                                 const QFont& /*font*/) { paragraph.paint(painter, {}, textWidth, theme); },
            .gapBelow = 4,
            .leadsTheNext = caption.look == Poster::Look::heading || caption.look == Poster::Look::subheading};
}

void paintPoster(ChartPainter& canvas, const Poster& poster, const Theme& theme, const QSize& size) {
    const int natural = naturalHeightOf(poster);
    const double scale = std::min(1.0 * size.width() / pageWidth, 1.0 * size.height() / natural);
    if (scale < leastReadableScale) {
        throw UsageError(fmt::format("to be readable, this chart must be at least {} pixels wide and {} high",
                                     std::ceil(leastReadableScale * pageWidth),
                                     std::ceil(leastReadableScale * natural)));
    }
    const QSize page = size / scale;  // a wide picture widens the page
    const int head = headHeightOf(poster);
    const int room = page.height() - head - footHeightOf(poster);
    const int ofCharts = natural - head - footHeightOf(poster);
    const bool flows = poster.layout == Poster::Layout::flowing;
    const int charts = flows ? ofCharts : std::min(room, static_cast<int>(mostChartStretch * ofCharts));
    const int spare = flows ? 0 : (room - charts) / 2;
    const int inset = poster.layout == Poster::Layout::centred ? spare : 0;

    QPainter& painter = canvas.painter();
    painter.fillRect(QRect({}, size), theme.surface);
    painter.save();
    painter.scale(scale, scale);
    paintCaptions(painter, poster.above, pageMargin + inset, headWidthOf(poster), theme);
    if (!poster.logo.isNull()) paintLogo(painter, poster.logo, page.width() - pageMargin);
    canvas.paint(poster.drawings, {pageMargin, head + spare, page.width() - 2 * pageMargin, charts}, theme,
                 posterFont(poster.chartPixels));
    paintCaptions(painter, poster.below, head + room + gap - inset, textWidth, theme);
    painter.restore();
}

}  // namespace tensordyno
