#include "ui/report/picture_files.h"

#include <QBuffer>
#include <QFileInfo>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QImageReader>
#include <QPainter>
#include <QPdfWriter>
#include <QRawFont>
#include <QRegularExpression>
#include <QSvgGenerator>
#include <cmath>

#include "db/files.h"

namespace tensordyno {
namespace {

constexpr QSize usualPixels(1920, 1080);
constexpr auto furtherPageMark = "A page by Tensordyno";
constexpr int mostPixelHeight = 30'000;  // QPainter's coordinates end at 2^15

QSize pixelsOf(const PictureStyle& style) {
    return style.size ? QSize(static_cast<int>(style.size->width), static_cast<int>(style.size->height)) : usualPixels;
}

int pageHeightFor(const QSize& pixels) { return pageWidth * pixels.height() / pixels.width(); }

bool hasPages(const Poster& poster, const PictureStyle& style) {
    return (style.hasPages && !poster.staysWhole) || poster.layout != Poster::Layout::centred;
}

QSize naturalPixelsOf(const Poster& poster, const PictureStyle& style) {
    const int width = pixelsOf(style).width();
    const double height = std::ceil(1.0 * naturalHeightOf(poster) * width / pageWidth);
    if (height > mostPixelHeight)
        throw UsageError("the chart is too long for one picture; choose pages, or fewer runs");
    return {width, static_cast<int>(height)};
}

QImage drawAt(const QSize& pixels, const Poster& poster, const Theme& theme) {
    QImage picture(pixels, QImage::Format_RGB32);
    {
        ChartPainter canvas(picture);
        paintPoster(canvas, poster, theme, pixels);
    }
    return picture;
}

/// `page` counts from 0.
QString fileOfPage(const QString& first, qsizetype page) {
    const QString ending = QFileInfo(first).suffix().isEmpty() ? "" : "." + QFileInfo(first).suffix();
    return first.chopped(ending.size()) + "-page-" + QString::number(page + 1) + ending;
}

bool isFurtherPage(const QString& path) {
    return QFileInfo(path).isFile() && QImageReader(path, "PNG").text("Comment") == furtherPageMark;
}

/// Qt writes characters that XML forbids, only this machine's name for a font, and a size in millimetres.
QByteArray svgWith(const QSize& size, const QString& label, const std::function<void(ChartPainter&)>& paint) {
    static const QRegularExpression forbidden(R"([\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}])");
    static const QRegularExpression family(R"re((?<=\s)font-family="[^"<>]*"(?= font-size="[^<>]*>))re");
    QBuffer buffer;
    QSvgGenerator generator;
    generator.setOutputDevice(&buffer);
    generator.setSize(size);
    generator.setResolution(96);
    {
        ChartPainter canvas(generator);
        paint(canvas);
    }
    QString name = QFontInfo(QGuiApplication::font()).family();
    QString body = QString::fromUtf8(buffer.data()).section("</defs>", 1);
    body.replace(family, "font-family=\"'" + name.remove('\'').toHtmlEscaped() + "', Verdana, sans-serif\"");
    const QString head =
        QString(R"(<svg role="img" xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
                R"(width="%1" height="%2" viewBox="0 0 %1 %2" aria-label=")")
            .arg(size.width())
            .arg(size.height());
    return body.prepend(head + label.toHtmlEscaped() + "\">").remove(forbidden).toUtf8();
}

}  // namespace

std::vector<Poster> picturesOf(const Poster& poster, const PictureStyle& style) {
    return hasPages(poster, style) ? pagesOf(poster, pageHeightFor(pixelsOf(style))) : std::vector{poster};
}

QImage drawPage(const Poster& page, const PictureStyle& style) {
    const bool isSized = hasPages(page, style) || (style.size && !style.hasPages);
    return drawAt(isSized ? pixelsOf(style) : naturalPixelsOf(page, style), page, style.theme);
}

QImage drawPoster(const Poster& poster, const PictureStyle& style) {
    const std::vector<Poster> pictures = picturesOf(poster, style);
    return pictures.size() == 1 ? drawPage(pictures.front(), style)
                                : drawAt(naturalPixelsOf(poster, style), poster, style.theme);
}

QByteArray pngOf(const QImage& picture) {
    QBuffer png;
    if (!picture.save(&png, "PNG")) throw std::runtime_error("the picture could not be encoded");
    return png.data();
}

QStringList writePictures(const QString& path, const Poster& poster, const PictureStyle& style) {
    const std::vector<Poster> pictures = picturesOf(poster, style);
    QStringList files{path};
    while (files.size() < std::ssize(pictures)) {
        files.append(fileOfPage(path, files.size()));
        requireExportable(files.back(), "png");
        if (QFile::exists(files.back()) && !isFurtherPage(files.back()))
            throw UsageError("a further page would replace '" + files.back().toStdString() + "'; choose another name");
    }
    for (qsizetype page = 0; page < files.size(); ++page) {
        QImage picture = drawPage(pictures[static_cast<std::size_t>(page)], style);
        if (page > 0) picture.setText("Comment", furtherPageMark);
        writeExport(files[page], pngOf(picture));
    }
    // Left over from a longer export, they would pass for a part of this one.
    for (qsizetype page = files.size(); isFurtherPage(fileOfPage(path, page)); ++page)
        QFile::remove(fileOfPage(path, page));
    return files;
}

QByteArray svgOf(const Poster& poster, const Theme& theme) {
    const std::vector<Poster> pictures = picturesOf(poster, {});
    const bool isOnePage = hasPages(poster, {}) && pictures.size() == 1;
    const QSize size(pageWidth, isOnePage ? pageHeightFor(usualPixels) : naturalHeightOf(poster));
    return svgWith(size, poster.above.empty() ? "" : poster.above.front().text, [&](ChartPainter& canvas) {
        paintPoster(canvas, isOnePage ? pictures.front() : poster, theme, size);
    });
}

QByteArray svgOf(const Drawing& drawing, int width, const Theme& theme, const QFont& font) {
    const QSize size(width, drawing.height(font));
    return svgWith(size, drawing.text.isEmpty() ? QCoreApplication::translate("Poster", "Chart") : drawing.text,
                   [&](ChartPainter& canvas) { canvas.paint({drawing}, {{}, size}, theme, font); });
}

QByteArray pdfOf(const Poster& poster, const Theme& theme) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    {
        QPdfWriter writer(&buffer);
        writer.setTitle(poster.above.at(0).text);
        writer.setCreator("Tensordyno");
        writer.setResolution(144);
        writer.setPageLayout({QPageSize(QPageSize::A4), QPageLayout::Landscape, {}});
        const QSize size(writer.width(), writer.height());
        const std::vector<Poster> pages = pagesOf(poster, pageHeightFor(size));
        ChartPainter canvas(writer);
        for (const Poster& page : pages) {
            if (&page != &pages.front()) writer.newPage();
            paintPoster(canvas, page, theme, size);
        }
    }
    return buffer.data();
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
