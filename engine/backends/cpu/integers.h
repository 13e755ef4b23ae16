#pragma once

#include "engine/compile/step.h"

namespace tensordyno::cpu {

/// For a term on int32, whose values are the bits of these floats. Sums and products wrap around.
void computeOnIntegers(const Term& term, const float* a, const float* b, float* result, Index count);

void convertWords(const float* x, bool fromIntegers, bool toIntegers, float* result, Index count);

}  // namespace tensordyno::cpu
