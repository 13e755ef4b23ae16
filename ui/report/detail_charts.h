// The charts that look inside single results. Each gives none if the runs have nothing of its kind.
#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

std::vector<Drawing> transferDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// A burn-in's speed as it went on.
std::vector<Drawing> stabilityDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// For `layers` or `roofline`: one for each profiled result.
std::vector<Drawing> profileDrawings(ChartKind kind, std::span<const RunRecord> runs);

}  // namespace tensordyno
