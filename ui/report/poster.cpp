#include "ui/report/poster.h"

#include <fmt/core.h>

#include <QBuffer>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QPainter>
#include <QRawFont>

#include <algorithm>
#include <cmath>

namespace tensordyno {
namespace {

// The picture is laid out on a page of this width, which is then scaled to its pixels.
constexpr int pageWidth = 1280;
constexpr int margin = 40;
constexpr int gap = 18;
constexpr int defaultPixelWidth = 1920;
constexpr int mostPixelHeight = 30'000;  // QPainter's coordinates end at 2^15
constexpr double leastReadableScale = 0.4;
constexpr double mostChartStretch = 1.6;

QFont fontOf(int pixels, QFont::Weight weight = QFont::Normal) {
    QFont font = QGuiApplication::font();
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting);  // hinted widths would not survive scaling
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return font;
}

struct Paragraph {
    QString text;
    QFont font;
    QColor color;
    int spaceAbove = 0;

    [[nodiscard]] int height() const {
        return QFontMetrics(font).boundingRect(0, 0, pageWidth - 2 * margin, 0, Qt::TextWordWrap, text).height() + 4 +
               spaceAbove;
    }
};

int heightOf(const std::vector<Paragraph>& paragraphs) {
    int height = 0;
    for (const Paragraph& paragraph : paragraphs) height += paragraph.height();
    return height;
}

void paint(QPainter& painter, const std::vector<Paragraph>& paragraphs, int top) {
    for (const Paragraph& paragraph : paragraphs) {
        painter.setFont(paragraph.font);
        painter.setPen(paragraph.color);
        painter.drawText(QRect(margin, top + paragraph.spaceAbove, pageWidth - 2 * margin, paragraph.height()),
                         Qt::TextWordWrap | Qt::TextDontClip, paragraph.text);
        top += paragraph.height();
    }
}

Paragraph paragraphOf(const Poster::Caption& caption, const Theme& theme) {
    switch (caption.look) {
        case Poster::Look::title: return {caption.text, fontOf(26, QFont::DemiBold), theme.text};
        case Poster::Look::subtitle: return {caption.text, fontOf(15), theme.muted};
        case Poster::Look::figure: return {caption.text, fontOf(18, QFont::DemiBold), theme.text};
        case Poster::Look::note: return {caption.text, fontOf(13), theme.muted};
        case Poster::Look::warning: return {caption.text, fontOf(13), theme.warning};
        case Poster::Look::plain: break;
    }
    return {caption.text, fontOf(15), theme.text, 8};
}

std::vector<Paragraph> paragraphsOf(const std::vector<Poster::Caption>& captions, const Theme& theme) {
    std::vector<Paragraph> paragraphs;
    paragraphs.reserve(captions.size());
    for (const Poster::Caption& caption : captions) paragraphs.push_back(paragraphOf(caption, theme));
    return paragraphs;
}

QSize pixelSizeOf(const std::optional<ImageSize>& asked, int pageHeight) {
    if (asked) return {static_cast<int>(asked->width), static_cast<int>(asked->height)};
    const double height = std::ceil(1.0 * pageHeight * defaultPixelWidth / pageWidth);
    if (height > mostPixelHeight) throw UsageError("the chart is too long for one picture; choose fewer runs");
    return {defaultPixelWidth, static_cast<int>(height)};
}

}  // namespace

QImage drawPoster(const Poster& poster, const PictureStyle& style) {
    const std::vector<Paragraph> above = paragraphsOf(poster.above, style.theme);
    const std::vector<Paragraph> below = paragraphsOf(poster.below, style.theme);
    const QFont chartFont = fontOf(15);
    const int naturalChartHeight = heightOf(poster.drawings, chartFont);
    const int frameHeight = 2 * margin + 2 * gap + heightOf(above) + heightOf(below);

    const QSize pixels = pixelSizeOf(style.size, frameHeight + naturalChartHeight);
    const double scale =
        std::min(1.0 * pixels.width() / pageWidth, 1.0 * pixels.height() / (frameHeight + naturalChartHeight));
    if (scale < leastReadableScale) {
        throw UsageError(fmt::format("this chart needs a size of at least {}x{} to be readable",
                                     std::ceil(leastReadableScale * (frameHeight + naturalChartHeight)),
                                     std::ceil(leastReadableScale * pageWidth)));
    }
    const int chartHeight =
        static_cast<int>(std::min(pixels.height() / scale - frameHeight, mostChartStretch * naturalChartHeight));
    const int chartWidth = static_cast<int>(pixels.width() / scale) - 2 * margin;  // a wide picture widens the page
    QTransform page = QTransform::fromScale(scale, scale);
    page.translate(0, (pixels.height() / scale - frameHeight - chartHeight) / 2);

    QImage picture(pixels, QImage::Format_RGB32);
    picture.fill(style.theme.surface);
    const int chartTop = margin + heightOf(above) + gap;
    paintDrawings(picture, QTransform(page).translate(margin, chartTop), {chartWidth, chartHeight}, poster.drawings,
                  style.theme, chartFont);
    QPainter painter(&picture);
    painter.setTransform(page);
    paint(painter, above, margin);
    paint(painter, below, chartTop + chartHeight + gap);
    painter.end();
    return picture;
}

QByteArray pngOf(const QImage& picture) {
    QBuffer png;
    if (!picture.save(&png, "PNG")) throw std::runtime_error("the picture could not be encoded");
    return png.data();
}

void ensureFont() {
    // With no font, Qt still lists some families, and draws boxes for them.
    if (!QRawFont::fromFont(QGuiApplication::font()).fontTable("cmap").isEmpty()) return;
    const QStringList families =
        QFontDatabase::applicationFontFamilies(QFontDatabase::addApplicationFont(":/fallback.ttf"));
    if (families.isEmpty()) throw std::runtime_error("there is no font to draw with");
    QGuiApplication::setFont(QFont(families.first()));
}

}  // namespace tensordyno
