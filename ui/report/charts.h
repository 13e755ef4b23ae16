// Which charts there are, and how each is made from runs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/comparison.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

class History;

/// `summary` is a few of the speeds. A `trend` needs the history, and comes from trendDrawing.
enum class ChartKind : std::uint8_t {
    speed,
    score,
    efficiency,
    memory,
    sweep,
    loss,
    sensors,
    trend,
    summary,
    transfers,
    stability,
    layers,
    roofline,
    scaling,
    links
};

Vocabulary vocabularyOf(ChartKind /*unused*/);
QString chartTitle(ChartKind kind);

/// Loss curves for runs that are all about learning, and else speeds.
ChartKind usualChartOf(std::span<const RunRecord> runs);

/// None if the runs have nothing of this kind to show. `comparison` is of these runs.
std::vector<Drawing> drawingsOf(ChartKind kind, std::span<const RunRecord> runs, const RunComparison& comparison,
                                std::optional<std::size_t> baseline = std::nullopt);

/// The speeds of the run's devices in this work, over all their runs, with the changes of driver and engine marked.
Drawing trendDrawing(History& history, const RunRecord& run, const Result& work);

/// Each work that has a trend, once, the headlines first.
std::vector<Result> trendWorksOf(const RunRecord& run);

}  // namespace tensordyno
