// GGUF's and ONNX's quantised weights. However their bits lie, all are groups of 32 small integers, the levels, which a
// scale and perhaps an offset turn into values. Only weight_blocks.cpp knows where a file has those bits.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "engine/graph/data_type.h"

namespace tensordyno {

inline constexpr Index groupLength = 32;

/// How a group's scale and offset follow from its own 16 bits, its entry, and from its block's 32 bits, the word.
enum class Scaling : std::uint8_t {
    half,            ///< the entry is the scale, in float16
    bfloat,          ///< the same in bfloat16
    halfAndOffset,   ///< the word holds the scale and the offset, in float16
    bytesAndOffset,  ///< the word holds two float16 factors, for the entry's two bytes; the second product is taken off
    bytesOfHalves,   ///< the word holds a float16 factor, and the entry a signed byte for each half of the group
    floatAndZero,    ///< the word is the scale, in float32, and the entry's low byte the signed code of zero
};

constexpr bool hasEntries(Scaling scaling) { return scaling != Scaling::halfAndOffset; }
constexpr bool hasWords(Scaling scaling) { return scaling >= Scaling::halfAndOffset; }

/// A block of affine4 or affine8 starts with this. Its codes follow in order, the low nibble first, or as signed bytes.
struct AffineHeader {
    std::array<std::byte, sizeof(float)> scale;
    std::int16_t zero;
};

struct WeightGroup {
    std::array<std::uint32_t, 8> codes{};  ///< a byte for each value
    std::uint16_t entry = 0;
    std::uint32_t word = 0;
};

using LevelTable = std::array<std::int8_t, 16>;

struct BlockFormat {
    DataType type;
    int bits;  ///< of a code. With 8 it is signed
    int zero;  ///< the code whose level is 0
    Scaling scaling;
    const LevelTable* levels;  ///< by code, if they are not evenly spaced
    Index scaleOffset;         ///< of the block's first scale, in bytes
    WeightGroup (*read)(const std::byte* block, Index group);
};

/// Null for any other type.
const BlockFormat* blockFormatOf(DataType type);
inline bool isQuantised(DataType type) { return blockFormatOf(type) != nullptr; }

void decodeWeights(DataType type, const std::byte* row, Index first, Index count, double* values);

/// Random blocks, whose values have a mean of 0 and about that deviation. They are those from `firstBlock` on.
void fillWeightBlocks(DataType type, double deviation, std::uint64_t seed, Index firstBlock,
                      std::span<std::byte> blocks);

}  // namespace tensordyno
