#include "ui/widgets/glyphs.h"

#include <QPainter>
#include <QPixmap>

#include <functional>

#include "ui/theme.h"

namespace tensordyno {
namespace {

constexpr double gridSide = 24;  // every glyph is drawn on this grid

QPen strokeOf(const QColor& color, double width) { return {color, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin}; }

void paintGlyph(QPainter& painter, Glyph glyph, const QColor& color) {
    constexpr int degree = 16;
    painter.setPen(strokeOf(color, 2.2));
    painter.setBrush(Qt::NoBrush);
    switch (glyph) {
        case Glyph::gauge:
            painter.drawArc(QRectF(2.5, 4, 19, 19), -35 * degree, 250 * degree);
            painter.drawLine(QLineF(12, 14, 16.5, 9.5));
            painter.drawEllipse(QPointF(12, 14), 1, 1);
            break;
        case Glyph::bars:
            painter.drawLines(
                QList<QLineF>{{3.5, 3, 3.5, 21}, {8, 6.5, 21, 6.5}, {8, 12, 14, 12}, {8, 17.5, 18, 17.5}});
            break;
        case Glyph::clock:
            painter.drawEllipse(QPointF(12, 12), 9.2, 9.2);
            painter.drawLines(QList<QLineF>{{12, 7, 12, 12}, {12, 12, 15.5, 14.5}});
            break;
        case Glyph::layers:
            painter.drawPolygon(QList<QPointF>{{12, 3}, {21, 8}, {12, 13}, {3, 8}});
            for (const double y : {12.5, 17.0}) painter.drawPolyline(QList<QPointF>{{3, y}, {12, y + 5}, {21, y}});
            break;
        case Glyph::chip:
            painter.drawRoundedRect(QRectF(6, 6, 12, 12), 2, 2);
            for (const double at : {9.5, 14.5})
                painter.drawLines(QList<QLineF>{{at, 2, at, 6}, {at, 18, at, 22}, {2, at, 6, at}, {18, at, 22, at}});
            break;
    }
}

QIcon drawnIcon(const std::function<void(QPainter&)>& draw) {
    constexpr int side = 128;
    QPixmap pixmap(side, side);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(side / gridSide, side / gridSide);
    draw(painter);
    painter.end();
    return pixmap;
}

}  // namespace

QIcon glyphIcon(Glyph glyph, const QColor& color) {
    return drawnIcon([&](QPainter& painter) { paintGlyph(painter, glyph, color); });
}

QIcon applicationIcon() {
    return drawnIcon([](QPainter& painter) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(lightTheme().accent);
        painter.drawRoundedRect(QRectF(0, 0, gridSide, gridSide), 5.5, 5.5);
        painter.translate(3.6, 3.6);
        painter.scale(0.7, 0.7);
        paintGlyph(painter, Glyph::gauge, lightTheme().onAccent);
    });
}

void paintCheckMark(QPainter& painter, const QRectF& box, bool checked) {
    const Theme& theme = currentTheme();
    constexpr double radius = 5;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(box.topLeft());
    painter.scale(box.width() / gridSide, box.height() / gridSide);
    painter.setPen(strokeOf(checked ? theme.accent : theme.muted, 1.8));
    painter.setBrush(checked ? theme.accent : theme.surface);
    painter.drawRoundedRect(QRectF(1, 1, 22, 22), radius, radius);
    if (checked) {
        painter.setPen(strokeOf(theme.onAccent, 2.8));
        painter.drawLines(QList<QLineF>{{6.5, 12.5, 10.5, 16.5}, {10.5, 16.5, 17.5, 8}});
    }
    painter.restore();
}

void paintCard(QPainter& painter, const QRectF& box, const CardLook& look) {
    const Theme& theme = currentTheme();
    const double width = look.focused ? 2 : 1;
    const QColor idleBorder = look.hovered ? theme.muted : theme.border;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(look.chosen || look.focused ? theme.accent : idleBorder, width));
    painter.setBrush(look.chosen ? theme.accentWash : theme.surface);
    painter.drawRoundedRect(box - QMarginsF(width, width, width, width) / 2, 7, 7);
    painter.restore();
}

}  // namespace tensordyno
