#pragma once

#include "engine/analysis/comparison.h"

namespace tensordyno {

/// Gives each the name of its card, its precision if those may differ, and only as much more as tells it from the
/// others.
void giveShortNames(std::vector<Contender>& contenders);

}  // namespace tensordyno
