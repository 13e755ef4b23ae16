#pragma once

#include "engine/kernels/portable.h"

namespace tensordyno::cuda {

std::vector<kernels::PeakInstruction> peakInstructionsOf(int capability);

}  // namespace tensordyno::cuda
