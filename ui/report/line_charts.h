// The charts that follow contenders over batches, over a run, or over many runs.
#pragma once

#include "ui/charts/line_chart.h"
#include "ui/report/charts.h"

namespace tensordyno {

/// One for each contender.
std::vector<Lines::Line> emptyLinesOf(const RunComparison& comparison);
QString speedAxisTitle(const std::string& unit);

class History;

std::vector<Drawing> sweepDrawings(const ChartInput& input);
std::vector<Drawing> sizeDrawings(const ChartInput& input);
std::vector<Drawing> depthDrawings(const ChartInput& input);
std::vector<Drawing> sensorDrawings(const ChartInput& input);

/// The speeds of the run's devices in this work, over all their runs, with the changes of driver and engine marked.
Drawing trendDrawing(History& history, const RunRecord& run, const Result& work);

/// Each work that has a trend, once, the headlines first.
std::vector<Result> trendWorksOf(const RunRecord& run);

}  // namespace tensordyno
