// The inner loops, compiled for several instruction sets and chosen at run time.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace tensordyno {
struct Int8Block;
}

namespace tensordyno::cpu {

using Count = std::int64_t;

/// A ScaledEpilogue, for sums of levels. Of each pair of pointers at most one is set, and any other may be null.
struct Rescaling {
    const float* scale = nullptr;
    const float* bias = nullptr;
    const float* addend = nullptr;
    const std::int8_t* addendLevels = nullptr;
    Count addendPeriod = 0;  ///< if not 0, the addend starts anew after so many values
    float addendScale = 1;
    float gain = 1;
    float shift = 0;
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    float* output = nullptr;
    std::int8_t* outputLevels = nullptr;
};

/// The epilogues that kernels apply in registers: clamp(sum + bias + addend), or zero where the gate is not strictly
/// between the bounds. Each part is optional. The addend and the gate are laid out like the output.
struct Finish {
    const float* bias = nullptr;
    const float* addend = nullptr;
    const float* gate = nullptr;
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    float* output = nullptr;

    /// Only for multiplyPairs, whose addend and output are partial sums in int32. If set, this makes the results.
    const Rescaling* rescaling = nullptr;
};

inline constexpr Count tileRows = 6;
inline constexpr Count mostTileColumns = 64;
inline constexpr Count cacheLineFloats = 16;

/// Of the panels that a product's tiles cross one after another. They stay in the second-level cache, beside the next.
inline constexpr Count chunkFloats = 32 << 10;

/// Starts to bring a cache line into the second-level cache. The address need not be valid.
/// Unless it is inlined at once, GCC finds that it has no effect, and drops the call.
[[gnu::always_inline]] inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Pieces of memory that a tile fetches for later ones, a little at a time while it multiplies.
struct Wanted {
    static constexpr Count pieceFloats = 4 * cacheLineFloats;

    const float* const* pieces = nullptr;
    Count count = 0;
};

/// Up to tileRows rows of sums, which are made Simd::tileColumns at a time. The depth comes in segments, each with its
/// own tileRows row pointers, which must all be readable.
struct Tile {
    const float* const* rows = nullptr;
    Count segments = 1;
    Count segmentDepth = 0;
    Count rowStep = 1;                     ///< between a row's values
    const float* panels = nullptr;         ///< [panel][depth][Simd::panelWidth of its columns]
    const Count* outputOffsets = nullptr;  ///< where each row starts in the output
    Count rowCount = 0;
    Count column = 0;
    Count columnCount = 0;
    Wanted wanted;
    Count rowStart = 0;  ///< of each row's first value, from its pointer
};

/// Rows of neighbouring values.
struct Area {
    const float* first = nullptr;
    Count rows = 0;
    Count columns = 0;
    Count stride = 0;
};

/// Pixels of a window's output that have the same taps, from the pixels under the first one's.
struct Taps {
    const float* const* values = nullptr;
    const float* const* others = nullptr;  ///< weights; or a max pool's indices, which move like the values
    const float* numbers = nullptr;        ///< each tap's factor, or its index
    Count count = 0;
    Count channels = 0;
    Count outputOffset = 0;
    Count pixels = 1;
    Count valueStep = 0;  ///< from pixel to pixel
    Count outputStep = 0;
};

/// The same for a depthwise convolution of levels. A weight is a level of 16 bits in the low half of a word.
struct LevelTaps {
    const std::int8_t* const* values = nullptr;
    const float* const* weights = nullptr;
    Count count = 0;
    Count channels = 0;
    Count outputOffset = 0;
    Count pixels = 1;
    Count valueStep = 0;
};

/// clamp(levels[0] x scales[0] + levels[1] x scales[1] + shift), rounded to levels.
struct LevelSum {
    std::array<const std::int8_t*, 2> levels{};
    std::array<float, 2> scales{};
    float shift = 0;
    float low = 0;
    float high = 0;
    std::int8_t* output = nullptr;
};

/// For each place along an axis of a resize's target, the source's places whose weighted sum it is.
struct Blends {
    const Count* ends = nullptr;  ///< of each place's entries in the two lists
    const Count* sources = nullptr;
    const float* weights = nullptr;
    Count places = 0;
};

/// Winograd's F(outputs, taps), along both axes of a square window or along the one of a line.
struct PatchForm {
    Count outputs = 0;
    Count taps = 0;
    bool isSquare = false;

    constexpr Count side() const { return outputs + taps - 1; }
    constexpr Count squared(Count length) const { return isSquare ? length * length : length; }
    constexpr Count planes() const { return squared(side()); }
    constexpr Count allOutputs() const { return squared(outputs); }
    constexpr Count allTaps() const { return squared(taps); }
};

inline constexpr auto patchForms =
    std::to_array<PatchForm>({{4, 3, true}, {6, 3, true}, {4, 5, true}, {4, 3, false}, {6, 7, false}});
inline constexpr Count mostPlanes = 64;
inline constexpr Count mostPatchTaps = 25;

/// The transforms of one form.
struct PatchLoops {
    /// From some channels of a patch's inputs, or of its outputs' gradients, to its row in each plane.
    using Transform = void (*)(const float* const* cells, Count first, Count channels, float* row, Count planeStride);
    Transform transformPatch, transformGradients;

    /// From a row for each tap to a row in each plane; and a weight gradient's way back, which may add to them.
    void (*transformFilters)(const float* taps, Count tapStride, Count count, float* row, Count planeStride);
    void (*restoreFilters)(const float* row, Count planeStride, Count count, float* taps, Count tapStride, bool adds);

    /// From a patch's row in each plane to its outputs. Those with a negative offset are left out.
    void (*finishPatch)(const float* row, Count planeStride, Count channels, const Count* offsets,
                        const Finish& finish);
};

struct Simd {
    using Binary = void (*)(const float* a, const float* b, float* result, Count count);
    using Unary = void (*)(const float* x, float* result, Count count);
    using Fold = float (*)(const float* x, Count count);
    using Window = void (*)(const Taps& taps, const Finish& finish);

    const char* name;
    Count lanes;
    Count tileColumns;

    Count panelWidth(Count columns) const { return (columns + lanes - 1) / lanes * lanes; }
    using Multiply = void (*)(const Tile& tile, const Finish& finish);
    Multiply multiplyTile;

    /// Each float of the rows and the panel is instead two levels of 16 bits.
    Multiply multiplyPairs;
    void (*sumLevelProducts)(const LevelTaps& taps, const Rescaling& rescaling);

    /// Writes the area's rows `stride` apart.
    void (*copyRows)(const Area& area, float* target, Count stride);

    /// Into a panel, whose spare columns become zero. The second takes the area's rows as the panel's columns.
    void (*packRows)(const Area& area, float* panel);
    void (*packColumns)(const Area& area, float* panel);

    Binary add, subtract, multiply, divide, greater, equal;
    Unary squareRoot, exponential, hyperbolicTangent, logistic, errorFunction;
    Fold sum, sumOfSquares, largest;
    void (*shiftAndScale)(const float* x, float shift, float scale, float* result, Count count);

    /// Replaces each x by exp((x - largest) x scale), and returns their sum.
    float (*exponentiate)(float* x, float largest, float scale, Count count);
    void (*fill)(float value, float* result, Count count);
    void (*finishRow)(const float* sums, const Finish& finish, Count count);
    void (*drawMask)(std::uint32_t element, std::uint32_t stream, std::uint32_t pass, float keep, float* result,
                     Count count);

    /// From and to bfloat16. Narrowing rounds to nearest even, and keeps a NaN.
    void (*widen)(const std::uint16_t* x, float* result, Count count);
    void (*narrow)(const float* x, std::uint16_t* result, Count count);

    /// The same for float16, and into whole 8-bit blocks.
    void (*widenHalves)(const std::uint16_t* x, float* result, Count count);
    void (*narrowHalves)(const float* x, std::uint16_t* result, Count count);
    void (*roundToBlocks)(const float* x, Int8Block* blocks, Count count);

    /// From and to 8-bit levels, whose range the values must be within; and each level's maximum with another's.
    void (*widenLevels)(const std::int8_t* x, float* result, Count count);
    void (*roundToLevels)(const float* x, std::int8_t* result, Count count);
    void (*sumLevels)(const LevelSum& sum, Count first, Count count);
    void (*widenToPairs)(const std::int8_t* x, std::int16_t* result, Count count);
    void (*raiseLevels)(const std::int8_t* x, std::int8_t* result, Count count);

    /// Each row's dot product with x; and the rows, each times its weight, added to the sums.
    void (*dotRows)(const Area& area, const float* x, float* dots);
    void (*addRows)(const Area& area, const float* weights, float* sums);

    Window sumProducts, sumScaled, sumWhereIndexMatches;
    void (*maximum)(const Taps& taps, const Finish& finish, float* indices);

    void (*resizeLine)(const float* line, const Blends& blends, Count channels, const Finish& finish);

    /// Adds the products of each tap's values and of dy, which lies like the output, to the tap's row of `sums`.
    void (*addProducts)(const Taps& taps, const float* dy, float* sums);

    std::array<PatchLoops, patchForms.size()> patches;
};

const Simd& simd();

// Each fills in the loops of its own file, for this processor.
void addTileLoops(Simd& loops);
void addRowLoops(Simd& loops);
void addWindowLoops(Simd& loops);
void addPatchLoops(Simd& loops);
void addLanguageLoops(Simd& loops);
void addLevelLoops(Simd& loops);

}  // namespace tensordyno::cpu
