#pragma once

#include <cstddef>
#include <optional>

#include "engine/analysis/comparison.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

enum class Measure : std::uint8_t { speed, efficiency, memory };

/// What a bar chart shows: a row for each piece of work, and in it a bar for each contender.
struct Bars {
    RunComparison comparison;
    std::optional<std::size_t> baseline;  ///< the contender that values are relative to, if they are not absolute
    Measure measure = Measure::speed;
};

bool hasAnyValue(const Bars& bars);

Drawing barDrawing(Bars bars);

}  // namespace tensordyno
