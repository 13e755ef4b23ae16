// The transforms of Winograd's method.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_patches.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

/// Winograd's matrix B, transposed, on the six values that at(i) gives.
template <class At>
HWY_INLINE auto transformSix(At at) {
    const auto two = all(2);
    const auto four = all(4);
    const auto five = all(5);
    const auto even1 = hn::NegMulAdd(four, at(2), at(4));
    const auto odd1 = hn::NegMulAdd(four, at(1), at(3));
    const auto even2 = hn::Sub(at(4), at(2));
    const auto odd2 = hn::Mul(two, hn::Sub(at(3), at(1)));
    return std::array{hn::MulAdd(four, at(0), hn::NegMulAdd(five, at(2), at(4))),
                      hn::Add(even1, odd1),
                      hn::Sub(even1, odd1),
                      hn::Add(even2, odd2),
                      hn::Sub(even2, odd2),
                      hn::MulAdd(four, at(1), hn::NegMulAdd(five, at(3), at(5)))};
}

/// His matrix A, transposed.
template <class At>
HWY_INLINE auto restoreFour(At at) {
    const auto even1 = hn::Add(at(1), at(2));
    const auto odd1 = hn::Sub(at(1), at(2));
    const auto even2 = hn::Add(at(3), at(4));
    const auto odd2 = hn::Sub(at(3), at(4));
    return std::array{hn::Add(at(0), hn::Add(even1, even2)), hn::MulAdd(all(2), odd2, odd1),
                      hn::MulAdd(all(4), even2, even1), hn::Add(hn::MulAdd(all(8), odd2, odd1), at(5))};
}

/// His matrix A.
template <class At>
HWY_INLINE auto spreadFour(At at) {
    const auto even1 = hn::Add(at(0), at(2));
    const auto odd1 = hn::Add(at(1), at(3));
    const auto even2 = hn::MulAdd(all(4), at(2), at(0));
    const auto odd2 = hn::MulAdd(all(8), at(3), hn::Add(at(1), at(1)));
    return std::array{at(0), hn::Add(even1, odd1), hn::Sub(even1, odd1), hn::Add(even2, odd2), hn::Sub(even2, odd2),
                      at(3)};
}

/// His matrix G, for the points 0, 1, -1, 2, -2 and infinity.
template <class At>
HWY_INLINE auto spreadThree(At at) {
    const auto sixth = all(-1.0F / 6);
    const auto even1 = hn::Add(at(0), at(2));
    const auto even2 = hn::Mul(hn::MulAdd(all(4), at(2), at(0)), all(1.0F / 24));
    const auto odd2 = hn::Mul(at(1), all(1.0F / 12));
    return std::array{hn::Mul(at(0), all(0.25F)),
                      hn::Mul(hn::Add(even1, at(1)), sixth),
                      hn::Mul(hn::Sub(even1, at(1)), sixth),
                      hn::Add(even2, odd2),
                      hn::Sub(even2, odd2),
                      at(2)};
}

/// G, transposed.
template <class At>
HWY_INLINE auto restoreThree(At at) {
    const auto sixth = all(1.0F / 6);
    const auto even1 = hn::Add(at(1), at(2));
    const auto even2 = hn::Add(at(3), at(4));
    const auto outer = hn::Mul(hn::MulSub(even2, all(0.25F), even1), sixth);
    return std::array{hn::MulAdd(at(0), all(0.25F), outer),
                      hn::Mul(hn::MulAdd(hn::Sub(at(3), at(4)), all(0.5F), hn::Sub(at(2), at(1))), sixth),
                      hn::MulAdd(hn::Sub(even2, even1), sixth, at(5))};
}

/// For each channel, takes a square of From x From values to one of To x To, by a matrix along its rows and then its
/// columns. The functions are load(lanes, cell, channel) and store(lanes, value, cell, channel).
template <Count From, Count To, class Matrix, class Load, class Store>
HWY_INLINE void transformSquares(Count channels, Matrix matrix, Load load, Store store) {
    forEachVector(channels, [&](auto some, Count i) HWY_ATTR {
        std::array<std::array<Vector, To>, From> lines;
        for (Count y = 0; y < From; ++y)
            lines[y] = matrix([&](Count x) HWY_ATTR { return load(some, y * From + x, i); });
        for (Count x = 0; x < To; ++x) {
            const auto column = matrix([&](Count y) HWY_ATTR { return lines[y][x]; });
            for (Count y = 0; y < To; ++y) store(some, column[y], y * To + x, i);
        }
    });
}

HWY_INLINE auto fromCells(const float* const* cells, Count first) {
    return [=](auto some, Count cell, Count i) HWY_ATTR { return some.load(cells[cell] + first + i); };
}

HWY_INLINE auto fromRows(const float* rows, Count stride) {
    return [=](auto some, Count cell, Count i) HWY_ATTR { return some.load(rows + cell * stride + i); };
}

HWY_INLINE auto toRows(float* rows, Count stride) {
    return [=](auto some, auto value, Count cell, Count i) HWY_ATTR { some.store(value, rows + cell * stride + i); };
}

void transformPatch(const float* const* cells, Count first, Count channels, float* row, Count planeStride) {
    const auto matrix = [](auto at) HWY_ATTR { return transformSix(at); };
    transformSquares<patchSide, patchSide>(channels, matrix, fromCells(cells, first), toRows(row, planeStride));
}

void transformGradients(const float* const* cells, Count first, Count channels, float* row, Count planeStride) {
    const auto matrix = [](auto at) HWY_ATTR { return spreadFour(at); };
    transformSquares<patchStep, patchSide>(channels, matrix, fromCells(cells, first), toRows(row, planeStride));
}

void transformFilters(const float* taps, Count tapStride, Count count, float* row, Count planeStride) {
    const auto matrix = [](auto at) HWY_ATTR { return spreadThree(at); };
    transformSquares<3, patchSide>(count, matrix, fromRows(taps, tapStride), toRows(row, planeStride));
}

void restoreFilters(const float* row, Count planeStride, Count count, float* taps, Count tapStride, bool adds) {
    const auto matrix = [](auto at) HWY_ATTR { return restoreThree(at); };
    transformSquares<patchSide, 3>(count, matrix, fromRows(row, planeStride),
                                   [=](auto some, Vector value, Count cell, Count i) HWY_ATTR {
                                       float* own = taps + cell * tapStride + i;
                                       some.store(adds ? hn::Add(value, some.load(own)) : value, own);
                                   });
}

void finishPatch(const float* row, Count planeStride, Count channels, const Count* offsets, const Finish& shared) {
    const Finish finish = shared;
    const auto matrix = [](auto at) HWY_ATTR { return restoreFour(at); };
    transformSquares<patchSide, patchStep>(channels, matrix, fromRows(row, planeStride),
                                           [&](auto some, auto value, Count cell, Count i) HWY_ATTR {
                                               if (offsets[cell] >= 0)
                                                   finishVector(some, value, finish, offsets[cell], i);
                                           });
}

}  // namespace

void listPatchLoops(Simd& loops) {
    loops.transformPatch = transformPatch;
    loops.transformGradients = transformGradients;
    loops.transformFilters = transformFilters;
    loops.restoreFilters = restoreFilters;
    loops.finishPatch = finishPatch;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listPatchLoops);

void addPatchLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listPatchLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
