// The inner loops, compiled for several instruction sets and chosen at run time.
#pragma once

#include <cstdint>
#include <limits>

namespace tensordyno::cpu {

/// The tails that kernels apply in registers: clamp(sum + bias + addend), or zero where the gate is not strictly
/// between the bounds. Each part is optional. The addend and the gate are laid out like the output.
struct Finish {
    const float* bias = nullptr;
    const float* addend = nullptr;
    const float* gate = nullptr;
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    float* output = nullptr;
};

inline constexpr std::int64_t tileRows = 6;
inline constexpr std::int64_t mostTileColumns = 64;
inline constexpr std::int64_t cacheLineFloats = 16;

/// Up to tileRows x Simd::tileColumns sums. The depth comes in segments, each with its own tileRows row pointers.
struct Tile {
    const float* const* rows = nullptr;
    std::int64_t segments = 0;
    std::int64_t segmentDepth = 0;
    std::int64_t rowStep = 1;                     ///< between a row's values
    const float* panel = nullptr;                 ///< [depth][tileColumns]
    const std::int64_t* outputOffsets = nullptr;  ///< where each row starts in the output
    std::int64_t rowCount = 0;
    std::int64_t column = 0;
    std::int64_t columnCount = 0;
    std::int64_t ahead = 0;  ///< from the panel to memory that is wanted soon: each step fetches a cache line of it

    /// The first tiles on a panel each fetch a part of the one that follows it, so that no tile waits for memory.
    void fetchNextPanel(std::int64_t tile, std::int64_t panelFloats) {
        const std::int64_t fetched = tile * segments * segmentDepth * cacheLineFloats;
        ahead = fetched < panelFloats ? panelFloats + fetched : 0;
    }
};

/// One row of a window's output, from the rows under its taps.
struct Taps {
    const float* const* values = nullptr;
    const float* const* others = nullptr;  ///< weights, or a max pool's indices
    const float* numbers = nullptr;        ///< each tap's factor, or its index
    std::int64_t count = 0;
    std::int64_t channels = 0;
    std::int64_t outputOffset = 0;
};

/// Winograd's patches: their side in the input, and in the output.
inline constexpr std::int64_t patchSide = 6;
inline constexpr std::int64_t patchStep = 4;

struct Simd {
    using Binary = void (*)(const float* a, const float* b, float* result, std::int64_t count);
    using Unary = void (*)(const float* x, float* result, std::int64_t count);
    using Fold = float (*)(const float* x, std::int64_t count);
    using Window = void (*)(const Taps& taps, const Finish& finish);

    const char* name;
    std::int64_t tileColumns;
    void (*multiplyTile)(const Tile& tile, const Finish& finish);

    Binary add, subtract, multiply, divide, greater, equal;
    Unary squareRoot, exponential, hyperbolicTangent, logistic, errorFunction;
    Fold sum, largest;
    void (*finishRow)(const float* sums, const Finish& finish, std::int64_t count);
    void (*addProducts)(const float* a, const float* b, float* sums, std::int64_t count);

    /// From and to bfloat16. Narrowing rounds to nearest even, and keeps a NaN.
    void (*widen)(const std::uint16_t* x, float* result, std::int64_t count);
    void (*narrow)(const float* x, std::uint16_t* result, std::int64_t count);

    Window sumProducts, sumScaled, sumWhereIndexMatches;
    void (*maximum)(const Taps& taps, const Finish& finish, float* indices);

    /// From some channels of a patch's 6x6 inputs, or of its 4x4 outputs' gradients, to its row in each plane.
    using Transform = void (*)(const float* const* cells, std::int64_t first, std::int64_t channels, float* row,
                               std::int64_t planeStride);
    Transform transformPatch, transformGradients;

    /// From nine rows of taps to a row in each plane; and a weight gradient's way back, to rows that adjoin.
    void (*transformFilters)(const float* taps, std::int64_t tapStride, std::int64_t count, float* row,
                             std::int64_t planeStride);
    void (*restoreFilters)(const float* row, std::int64_t planeStride, std::int64_t count, float* taps);

    /// From a patch's row in each plane to its outputs. Those with a negative offset are left out.
    void (*finishPatch)(const float* row, std::int64_t planeStride, std::int64_t channels, const std::int64_t* offsets,
                        const Finish& finish);
};

const Simd& simd();

}  // namespace tensordyno::cpu
