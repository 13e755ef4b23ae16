// What a result in a narrow precision says about itself.
#pragma once

#include "engine/core/result.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

/// Stores the distance from fp32's outputs, or says why there is none.
void noteDistance(std::optional<double> distance, Result& result);

/// Counts the kernels that ran, since some compute on float32 copies of their 8-bit operands.
void noteShareInEightBits(const Executable& executable, Result& result);

}  // namespace tensordyno
