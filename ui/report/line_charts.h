// The charts that follow contenders over batches, over a run, or over many runs.
#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

class History;

std::vector<Drawing> sweepDrawings(const ChartInput& input);
std::vector<Drawing> depthDrawings(const ChartInput& input);
std::vector<Drawing> sensorDrawings(const ChartInput& input);

/// The speeds of the run's devices in this work, over all their runs, with the changes of driver and engine marked.
Drawing trendDrawing(History& history, const RunRecord& run, const Result& work);

/// Each work that has a trend, once, the headlines first.
std::vector<Result> trendWorksOf(const RunRecord& run);

}  // namespace tensordyno
