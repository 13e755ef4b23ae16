#pragma once

#include <QString>

#include <vector>

#include "engine/core/inventory.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

struct Lines {
    /// `dates` are seconds since 1970, `bytes` double from step to step, and `counts` are marked where points are.
    enum class Scale : std::uint8_t { plain, doubling, dates, bytes, counts };

    struct Point {
        double x = 0;
        double y = 0;
        QString note;  ///< for hovering
        bool isRinged = false;
        QString label;  ///< stands below it
    };

    /// One with no points only keeps its colour from the others.
    struct Line {
        QString name;
        DeviceInfo device;
        std::vector<Point> points;
        std::vector<Point> yardstick;  ///< dashed
    };

    QString title;
    QString xTitle;
    QString yTitle;
    Scale scale = Scale::plain;
    std::vector<Line> lines;
    std::vector<double> marks;  ///< places on the horizontal axis
    QString aboutDashes;
    QString aboutRings;
};

Drawing lineDrawing(Lines lines);

}  // namespace tensordyno
