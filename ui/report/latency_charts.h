#pragma once

#include "ui/report/charts.h"

namespace tensordyno {

/// For each test, the time within which each share of its passes ended.
std::vector<Drawing> latencyDrawings(const ChartInput& input);

/// For each sweep of batches, what speed each wait buys.
std::vector<Drawing> speedLatencyDrawings(const ChartInput& input);

}  // namespace tensordyno
