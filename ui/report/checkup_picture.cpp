#include "ui/report/checkup_picture.h"

#include <QPainter>

#include <algorithm>
#include <memory>

#include "ui/pages/checkup_panel.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr QSize usualPixels(1920, 1080);

std::unique_ptr<QWidget> makePage(const Checkup& checkup, const std::string& engine, const Theme& theme) {
    auto page = std::make_unique<QWidget>();
    page->setAttribute(Qt::WA_DontShowOnScreen);
    giveTheme(*page, theme);
    QVBoxLayout* layout = makePageLayout(page.get());
    QHBoxLayout* header = addPageHeader(layout, makeLabel(toQString(checkup.title), "speed"),
                                        makeLabel(toQString(checkup.subtitle), "muted"));
    auto* logo = new QLabel;
    logo->setPixmap(applicationIcon().pixmap(QSize(32, 32), 4));
    header->addWidget(logo);
    header->addWidget(makeOneLineLabel("Tensordyno " + toQString(engine), "heading"));
    layout->addWidget(new CheckupPanel(checkup, &theme), 1);
    page->show();
    // The smallest page that holds everything has the largest type.
    for (int steps = 64;; steps += 2) {
        page->setFixedSize(16 * steps, 9 * steps);
        if (layout->totalHeightForWidth(page->width()) <= page->height() &&
            layout->totalMinimumSize().width() <= page->width())
            return page;
    }
}

}  // namespace

QImage drawCheckups(std::span<const Checkup> checkups, const std::string& engine, const PictureStyle& style) {
    const int count = static_cast<int>(checkups.size());
    const QSize all(usualPixels.width(), usualPixels.height() * count);
    QImage picture(style.size ? QSize(static_cast<int>(style.size->width), static_cast<int>(style.size->height)) : all,
                   QImage::Format_RGB32);
    const QSizeF used = QSizeF(all).scaled(picture.size(), Qt::KeepAspectRatio);
    if (used.width() < usualPixels.width() / 3.0)
        throw UsageError("to be readable, a checkup must be at least 640 pixels wide and 360 high");
    picture.fill(style.theme.window);
    QPainter painter(&picture);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.translate((picture.width() - used.width()) / 2, (picture.height() - used.height()) / 2);
    for (const Checkup& checkup : checkups) {
        const std::unique_ptr<QWidget> page = makePage(checkup, engine, style.theme);
        painter.save();
        painter.scale(used.width() / page->width(), used.width() / page->width());
        page->render(&painter, {}, {}, QWidget::DrawChildren);
        painter.restore();
        painter.translate(0, used.height() / count);
    }
    painter.end();
    return picture;
}

}  // namespace tensordyno
