// The charts that look inside single results. Each gives none if the runs have nothing of its kind.
#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

std::vector<Drawing> transferDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// A burn-in's speed as it went on.
std::vector<Drawing> stabilityDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// A team's speed with 1, 2, 4 ... of its members, beside the sum of their speeds alone.
std::vector<Drawing> scalingDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// The sweeps of all-reduces, and of messages between hosts.
std::vector<Drawing> linkDrawings(std::span<const RunRecord> runs, const RunComparison& comparison);

/// For `layers` or `roofline`: one for each profiled result.
std::vector<Drawing> profileDrawings(ChartKind kind, std::span<const RunRecord> runs);

}  // namespace tensordyno
