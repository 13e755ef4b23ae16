#pragma once

#include <cstddef>
#include <optional>

#include "engine/analysis/comparison.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

/// What a bar chart shows: a row for each piece of work, and in it a bar for each contender. Unless values
/// are relative, all rows have one unit.
struct Bars {
    RunComparison comparison;
    std::optional<std::size_t> baseline;  ///< the contender that values are relative to, if they are not absolute
    Metric metric = metricNamed(throughputMetric);

    bool showsSpeed() const { return metric.name == throughputMetric; }
};

bool hasAnyValue(const Bars& bars);

Drawing barDrawing(Bars bars);

}  // namespace tensordyno
