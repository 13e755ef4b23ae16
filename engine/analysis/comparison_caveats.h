#pragma once

#include "engine/analysis/comparison.h"

namespace tensordyno {

/// Says what differs besides the devices, and what qualifies each contender's figures.
void noteCaveats(RunComparison& comparison);

}  // namespace tensordyno
