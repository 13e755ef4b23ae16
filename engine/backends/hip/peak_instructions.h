#pragma once

#include "engine/kernels/portable.h"

namespace tensordyno::hip {

std::vector<kernels::PeakInstruction> peakInstructionsOf(const std::string& architecture);

}  // namespace tensordyno::hip
