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

enum class MarkShape : std::uint8_t { square, round };

void paintCheckMark(QPainter& painter, const QRectF& box, bool checked, MarkShape shape);

struct CardLook {
    bool chosen = false;
    bool hovered = false;
    bool focused = false;
};

void paintCard(QPainter& painter, const QRectF& box, const CardLook& look);

}  // namespace tensordyno
