// The charts that look inside single results. Each gives none if the runs have nothing of its kind.
#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

std::vector<Drawing> transferDrawings(const ChartInput& input);

/// A burn-in's speed as it went on.
std::vector<Drawing> stabilityDrawings(const ChartInput& input);

/// A team's speed with 1, 2, 4 ... of its members, beside the sum of their speeds alone.
std::vector<Drawing> scalingDrawings(const ChartInput& input);

/// The sweeps of all-reduces, and of messages between hosts.
std::vector<Drawing> linkDrawings(const ChartInput& input);

// One for each profiled result.
std::vector<Drawing> layerDrawings(const ChartInput& input);
std::vector<Drawing> rooflineDrawings(const ChartInput& input);

}  // namespace tensordyno
