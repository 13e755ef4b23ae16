// The matrix product's tile, and the packing of its panels.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_tiles.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

constexpr Count mostVectors = lanes >= 16 ? 4 : 2;  // AVX-512 has twice the registers
constexpr Count tileColumns = mostVectors * lanes;
static_assert(tileColumns <= mostTileColumns);

constexpr Count stepsPerPiece = 4;  // a cache line for each step is about what memory delivers

// Every loop over the sums must be unrolled, or they would not stay in registers.
template <Count Vectors>
using Sums = std::array<Vector, tileRows * Vectors>;

HWY_INLINE void fetchPiece(const float* piece) {
    for (Count i = 0; i < Wanted::pieceFloats; i += cacheLineFloats) prefetch(piece + i);
}

template <Count Vectors>
HWY_INLINE void addStep(const float* const* rows, Count place, const float* panel, Sums<Vectors>& sums) {
    HWY_UNROLL(24)
    for (Count i = 0; i < tileRows * Vectors; ++i)
        sums[i] = hn::MulAdd(all(rows[i / Vectors][place]), AllLanes::load(panel + i % Vectors * lanes), sums[i]);
}

HWY_NOINLINE void finishEdgeTile(const float* sums, Count width, const Tile& tile, const Finish& shared) {
    const Finish finish = shared;
    for (Count row = 0; row < tile.rowCount; ++row) {
        forEachVector(tile.columnCount, [&](auto some, Count i) HWY_ATTR {
            finishVector(some, AllLanes::load(sums + row * width + i), finish, tile.outputOffsets[row],
                         tile.column + i);
        });
    }
}

template <Count Vectors>
HWY_INLINE void finishTile(Sums<Vectors>& sums, const Tile& tile, const Finish& shared) {
    if (tile.rowCount < tileRows || tile.columnCount < Vectors * lanes) {
        std::array<float, tileRows * Vectors * lanes> spilled;
        HWY_UNROLL(24)
        for (Count i = 0; i < tileRows * Vectors; ++i) AllLanes::store(sums[i], spilled.data() + i * lanes);
        finishEdgeTile(spilled.data(), Vectors * lanes, tile, shared);
        return;
    }
    const Finish finish = shared;  // a copy, which the stores cannot alias
    const Count column = tile.column;
    std::array<Count, tileRows> offsets;
    std::copy_n(tile.outputOffsets, tileRows, offsets.begin());
    HWY_UNROLL(24)
    for (Count i = 0; i < tileRows * Vectors; ++i)
        finishVector(AllLanes(), sums[i], finish, offsets[i / Vectors], column + i % Vectors * lanes);
}

template <Count Vectors>
HWY_NOINLINE void multiplyVectors(const Tile& tile, const Finish& finish) {
    Sums<Vectors> sums;
    HWY_UNROLL(24)
    for (Vector& sum : sums) sum = hn::Zero(Full());
    const float* panel = tile.panel;
    const float* const* wanted = tile.wanted.pieces;
    const float* const* const wantedEnd = wanted + tile.wanted.count;
    const Count step = tile.rowStep;
    const Count end = tile.segmentDepth * step;
    for (Count segment = 0; segment < tile.segments; ++segment) {
        const float* const* rows = tile.rows + segment * tileRows;
        Count place = 0;
        while (wanted != wantedEnd && place + stepsPerPiece * step <= end) {
            fetchPiece(*wanted++);
            HWY_UNROLL(4)
            for (Count i = 0; i < stepsPerPiece; ++i, place += step, panel += Vectors * lanes)
                addStep<Vectors>(rows, place, panel, sums);
        }
        HWY_UNROLL(2)
        for (; place < end; place += step, panel += Vectors * lanes) addStep<Vectors>(rows, place, panel, sums);
    }
    for (; wanted != wantedEnd; ++wanted) fetchPiece(*wanted);
    finishTile<Vectors>(sums, tile, finish);
}

template <Count Vectors>
void multiplyTile(const Tile& tile, const Finish& finish) {
    if constexpr (Vectors > 1) {
        if (tile.columnCount <= (Vectors - 1) * lanes) return multiplyTile<Vectors - 1>(tile, finish);
    }
    multiplyVectors<Vectors>(tile, finish);
}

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
    loops.multiplyTile = multiplyTile<mostVectors>;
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
