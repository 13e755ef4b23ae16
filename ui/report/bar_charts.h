// The charts that hold contenders against each other, row by row.
#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

std::vector<Drawing> metricDrawings(const ChartInput& input, std::string_view metric);
std::vector<Drawing> scoreDrawings(const ChartInput& input);

/// A few of the speeds.
std::vector<Drawing> headlineDrawings(const ChartInput& input);
std::size_t headlineCount(const RunComparison& comparison);

}  // namespace tensordyno
