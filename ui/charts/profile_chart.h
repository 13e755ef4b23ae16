#pragma once

#include <QString>

#include "engine/core/result.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

// Both give nothing if there is nothing to show.

/// A bar for each layer of a profiled result, in the order of the pass.
std::optional<Drawing> layerTimeDrawing(const QString& title, const Result& result);

/// Each layer that has FLOPs, under the ceilings of the device's memory and its arithmetic.
std::optional<Drawing> rooflineDrawing(const QString& title, const Result& result);

}  // namespace tensordyno
