#pragma once

#include "engine/analysis/text/review_tables.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

/// For a page of this width. Cells wrap, and each piece of a long table has the headings.
Drawing tableDrawing(ReviewTable table, int width);

}  // namespace tensordyno
