#pragma once

#include <QWidget>

#include <cstddef>
#include <optional>

#include "engine/results/comparison.h"

namespace tensordyno {

class Plot;
struct Theme;

/// What a bar chart shows: a row for each piece of work, and in it a bar for each contender.
struct Bars {
    RunComparison comparison;
    std::optional<std::size_t> baseline;  ///< the contender that speeds are relative to, if they are not absolute
};

/// The height at which no label overlaps another.
int heightOfBars(const Bars& bars, const QFont& font);

/// Draws a chart of this size into a picture, moved and scaled by `placement`.
void paintBars(QImage& image, const QTransform& placement, const QSize& size, const Bars& bars, const Theme& theme,
               const QFont& font);

class BarChart : public QWidget {
public:
    BarChart();

    void setBars(Bars bars);
    [[nodiscard]] const Bars& bars() const { return bars_; }

protected:
    void changeEvent(QEvent* event) override;

private:
    void rebuild();

    Bars bars_;
    Plot* plot_ = nullptr;
};

}  // namespace tensordyno
