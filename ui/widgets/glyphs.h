// Icons and marks, drawn rather than loaded so that they are sharp at any scale.
#pragma once

#include <QColor>
#include <QIcon>
#include <QRectF>

#include <cstdint>

class QPainter;

namespace tensordyno {

enum class Glyph : std::uint8_t { gauge, bars, clock, layers, chip };

QIcon glyphIcon(Glyph glyph, const QColor& color);
QIcon applicationIcon();

void paintCheckMark(QPainter& painter, const QRectF& box, bool checked);

struct CardLook {
    bool chosen = false;
    bool hovered = false;
    bool focused = false;
};

void paintCard(QPainter& painter, const QRectF& box, const CardLook& look);

}  // namespace tensordyno
