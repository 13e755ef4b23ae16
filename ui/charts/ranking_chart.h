#pragma once

#include "engine/analysis/ranking.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

/// Sorted bars, each with its name before it and its figure and marks behind.
Drawing rankingDrawing(Ranking ranking);

}  // namespace tensordyno
