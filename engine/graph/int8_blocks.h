// Activations that are rounded to 8 bits, for integer products with quantised weights.
#pragma once

#include <array>

#include "engine/graph/host_tensor.h"
#include "engine/graph/weight_blocks.h"

namespace tensordyno {

inline constexpr int largestLevel = 127;

/// A block of only smaller values becomes zeros, since its scale would be subnormal.
inline constexpr float smallestRounded = 1e-35F;

/// A value is the scale times its level. The largest has a level of ±127, unless all are 0.
struct Int8Block {
    std::array<std::int8_t, groupLength> levels;
    float scale;

    // Of the values, for the weights' offsets.
    float sum;
    std::array<float, 2> sumsOfHalves;
};

void decodeInt8Blocks(const std::byte* row, Index first, Index count, double* values);

/// Only whole blocks.
void encodeInt8Blocks(const double* values, Index first, Index count, std::byte* row);

/// How far rounding to the nearest level may have moved this value: half a level, or 0 in a type without levels.
double roundingAt(const HostTensor& tensor, Index row, Index channel);

/// Whether each block uses its whole range, and has the right sums. True in any other type.
bool hasSoundBlocks(const HostTensor& tensor);

}  // namespace tensordyno
