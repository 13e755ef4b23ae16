// The matrix product's tile, and the packing of its panels.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_tiles.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <utility>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

constexpr Count fewRows = 4;  // still enough sums to keep the multipliers busy

// Every loop over the sums must be unrolled, or they would not stay in registers.
#define FOR_EACH_SUM HWY_UNROLL(24) for (Count i = 0; i < Rows * Vectors; ++i)

template <Count Rows, Count Vectors>
using Sums = std::array<Vector, Rows * Vectors>;

template <Count Rows, Count Vectors>
HWY_INLINE void addStep(const float* const* rows, Count place, const float* panel, Sums<Rows, Vectors>& sums) {
    FOR_EACH_SUM sums[i] =
        hn::MulAdd(all(rows[i / Vectors][place]), AllLanes::load(panel + i % Vectors * lanes), sums[i]);
}

HWY_NOINLINE void finishEdgeTile(const float* sums, Count width, const Tile& tile, Count column, const Finish& shared) {
    const Finish finish = shared;
    for (Count row = 0; row < tile.rowCount; ++row) {
        forEachVector(std::min(width, tile.column + tile.columnCount - column), [&](auto some, Count i) HWY_ATTR {
            finishVector(some, AllLanes::load(sums + row * width + i), finish, tile.outputOffsets[row], column + i);
        });
    }
}

/// As finishVector, but with one branch for all sums.
template <Count Rows, Count Vectors>
HWY_INLINE void finishTile(Sums<Rows, Vectors>& sums, const Count* offsets, Count column, const Finish& finish,
                           bool clamps) {
    const auto placeOf = [&](Count i) { return offsets[i / Vectors] + i % Vectors * lanes; };
    if (const float* bias = finish.bias) {
        FOR_EACH_SUM sums[i] = hn::Add(sums[i], AllLanes::load(bias + column + i % Vectors * lanes));
    }
    if (const float* addend = finish.addend) {
        FOR_EACH_SUM sums[i] = hn::Add(sums[i], AllLanes::load(addend + column + placeOf(i)));
    }
    if (const float* gate = finish.gate) {
        FOR_EACH_SUM sums[i] = gated(sums[i], AllLanes::load(gate + column + placeOf(i)), finish);
    } else if (clamps) {
        FOR_EACH_SUM sums[i] = clamped(sums[i], finish);
    }
    float* output = finish.output + column;
    HWY_UNROLL(6)
    for (Count row = 0; row < Rows; ++row) {
        float* own = output + offsets[row];  // once, since the stores could alias the offsets
        HWY_UNROLL(4)
        for (Count i = 0; i < Vectors; ++i) AllLanes::store(sums[row * Vectors + i], own + i * lanes);
    }
}

/// For so many panels of one width, from that one on. Each first fetches its share of what is wanted.
template <Count Rows, Count Vectors, bool IsPlain>
HWY_NOINLINE void multiplyPanels(const Tile& tile, const Finish& finish, Count first, Count count, Wanted wanted) {
    const bool clamps = finish.low > -HUGE_VALF || finish.high < HUGE_VALF;
    const Count step = IsPlain ? 1 : tile.rowStep;
    const Count share =
        count == 1 ? wanted.count : static_cast<int>(wanted.count + count - 1) / static_cast<int>(count);
    const Count wholeEnd = tile.rowCount == Rows ? tile.column + tile.columnCount - Vectors * lanes : -1;
    const float* panel = tile.panels + first * tile.segments * tile.segmentDepth * tileColumns;
    for (Count column = tile.column + first * tileColumns; count > 0; --count, column += tileColumns) {
        for (const Count rest = std::max<Count>(wanted.count - share, 0); wanted.count > rest; --wanted.count)
            fetchPiece(*wanted.pieces++);
        Sums<Rows, Vectors> sums;
        FOR_EACH_SUM sums[i] = hn::Zero(Full());
        for (Count segment = 0; segment < (IsPlain ? 1 : tile.segments); ++segment) {
            const float* const* rows = tile.rows + segment * tileRows;
            const float* end = panel + tile.segmentDepth * Vectors * lanes;
            // Not unrolled, since GCC would then spill some of the sums.
            for (Count place = tile.rowStart; panel != end; place += step, panel += Vectors * lanes)
                addStep<Rows, Vectors>(rows, place, panel, sums);
        }
        if (column <= wholeEnd) {
            finishTile<Rows, Vectors>(sums, tile.outputOffsets, column, finish, clamps);
        } else {
            std::array<float, Rows * Vectors * lanes> spilled;
            FOR_EACH_SUM AllLanes::store(sums[i], spilled.data() + i * lanes);
            finishEdgeTile(spilled.data(), Vectors * lanes, tile, column, finish);
        }
    }
}

#undef FOR_EACH_SUM

/// The panels that need so many vectors, and then a narrower last one.
template <Count Vectors>
HWY_INLINE void multiplyFrom(const Tile& tile, const Finish& finish, Count first, Wanted wanted) {
    const Count vectors = (tile.columnCount + lanes - 1) / lanes - first * mostVectors;
    const Count count = Vectors == mostVectors ? vectors / Vectors : vectors == Vectors ? 1 : 0;
    if (count > 0) {
        const auto multiply = tile.rowCount <= fewRows                  ? multiplyPanels<fewRows, Vectors, false>
                              : tile.segments == 1 && tile.rowStep == 1 ? multiplyPanels<tileRows, Vectors, true>
                                                                        : multiplyPanels<tileRows, Vectors, false>;
        multiply(tile, finish, first, count, std::exchange(wanted, {}));
    }
    if constexpr (Vectors > 1) {
        if (vectors > count * Vectors) multiplyFrom<Vectors - 1>(tile, finish, first + count, wanted);
    }
}

void multiplyTile(const Tile& tile, const Finish& finish) { multiplyFrom<mostVectors>(tile, finish, 0, tile.wanted); }

void copyRows(const Area& shared, float* target, Count stride) {
    const Area area = shared;
    for (Count row = 0; row < area.rows; ++row) {
        forEachVector(area.columns, [&](auto some, Count i) HWY_ATTR {
            some.store(some.load(area.first + row * area.stride + i), target + row * stride + i);
        });
    }
}

void packRows(const Area& shared, float* panel) {
    const Area area = shared;
    for (Count row = 0; row < area.rows; ++row) {
        forEachVector(area.columns, [&](auto some, Count i) HWY_ATTR {
            AllLanes::store(some.load(area.first + row * area.stride + i), panel);
            panel += lanes;
        });
    }
}

HWY_INLINE void transpose([[maybe_unused]] std::array<Vector, lanes>& square) {
#if HWY_TARGET != HWY_SCALAR
    HWY_UNROLL(4)
    for (Count done = 1; done < lanes; done *= 2) {
        std::array<Vector, lanes> dealt;
        HWY_UNROLL(8)
        for (Count i = 0; i < lanes / 2; ++i) {
            dealt[i] = hn::ConcatEven(Full(), square[2 * i + 1], square[2 * i]);
            dealt[i + lanes / 2] = hn::ConcatOdd(Full(), square[2 * i + 1], square[2 * i]);
        }
        HWY_UNROLL(16)
        for (Count i = 0; i < lanes; ++i) square[i] = dealt[i];
    }
#endif
}

void packColumns(const Area& shared, float* panel) {
    const Area area = shared;
    const Count width = (area.rows + lanes - 1) / lanes * lanes;
    for (Count first = 0; first < area.rows; first += lanes) {
        forEachVector(area.columns, [&](auto some, Count k) HWY_ATTR {
            std::array<Vector, lanes> square;
            HWY_UNROLL(16)
            for (Count i = 0; i < lanes; ++i) {
                square[i] =
                    first + i < area.rows ? some.load(area.first + (first + i) * area.stride + k) : hn::Zero(Full());
            }
            transpose(square);
            HWY_UNROLL(16)
            for (Count i = 0; i < lanes; ++i) {
                if (k + i < area.columns) AllLanes::store(square[i], panel + (k + i) * width + first);
            }
        });
    }
}

}  // namespace

void listTileLoops(Simd& loops) {
    loops.name = hwy::TargetName(HWY_TARGET);
    loops.lanes = lanes;
    loops.tileColumns = tileColumns;
    loops.multiplyTile = multiplyTile;
    loops.copyRows = copyRows;
    loops.packRows = packRows;
    loops.packColumns = packColumns;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listTileLoops);

void addTileLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listTileLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
