// The transforms of Winograd's method.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_patches.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "engine/backends/cpu/patch_points.h"
#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

/// Calls body(i) for each i below the count, which is a constant in each call.
template <Count Length, class Body>
HWY_INLINE void unrolled(Body body) {
    [&]<Count... I>(std::integer_sequence<Count, I...>)
        HWY_ATTR { (body(std::integral_constant<Count, I>()), ...); }(std::make_integer_sequence<Count, Length>());
}

/// The sum of factor(i) x at(i). It starts from a term whose factor is 1, if there is one, which saves a product.
template <Count Terms, class Factor, class At>
HWY_INLINE Vector weighedSum(Factor /*factor*/, At at) {
    constexpr Count start = [] {
        Count found = Terms - 1;
        while (found > 0 && Factor()(found) != 1) --found;
        return found;
    }();
    constexpr auto first = static_cast<float>(Factor()(start));
    Vector sum = first == 1 ? at(start) : hn::Mul(at(start), all(first));
    unrolled<Terms>([&](auto i) HWY_ATTR {
        constexpr auto own = static_cast<float>(Factor()(decltype(i)::value));
        if (i == start) return;
        sum = own == 1 ? hn::Add(sum, at(i)) : own == -1 ? hn::Sub(sum, at(i)) : hn::MulAdd(at(i), all(own), sum);
    });
    return sum;
}

// The factors of those sums. A pair of points shares the terms of even degree, and but for their sign the odd ones.
template <Count Side, Count Pair, bool IsOdd>
struct OfInputs {
    using P = Points<Side>;
    constexpr double operator()(Count i) const { return P::coefficient(i, Pair) * (IsOdd ? P::point(Pair) : 1); }
};

template <Count Side, bool IsWeighed>
constexpr double powerOf(Count pair, Count exponent) {
    return Points<Side>::power(pair, exponent) * (IsWeighed ? Points<Side>::weight(pair) : 1);
}

template <Count Side, bool IsWeighed, Count Pair, Count Parity>
struct PowersOfPair {
    constexpr double operator()(Count i) const { return powerOf<Side, IsWeighed>(Pair, 2 * i + Parity); }
};

template <Count Side, bool IsWeighed, Count Exponent>
struct PowersOfAll {
    constexpr double operator()(Count pair) const { return powerOf<Side, IsWeighed>(pair, Exponent); }
};

template <Count Side, bool IsWeighed>
HWY_INLINE Vector atZero(Vector v) {
    constexpr auto weight = static_cast<float>(Points<Side>::weight(Points<Side>::pairs));
    return IsWeighed ? hn::Mul(v, all(weight)) : v;
}

/// Winograd's matrix B, transposed.
template <Count Side>
struct Interpolation {
    static constexpr Count from = Side;
    static constexpr Count to = Side;

    template <class At>
    static HWY_INLINE std::array<Vector, to> of(At at) {
        constexpr Count pairs = Points<Side>::pairs;
        const auto everyOther = [&](Count first)
                                    HWY_ATTR { return [&, first](Count i) HWY_ATTR { return at(first + 2 * i); }; };
        std::array<Vector, to> values;
        values.front() = weighedSum<pairs + 1>(OfInputs<Side, pairs, false>(), everyOther(0));
        values.back() = weighedSum<pairs + 1>(OfInputs<Side, pairs, false>(), everyOther(1));
        unrolled<pairs>([&](auto pair) HWY_ATTR {
            const Vector even = weighedSum<pairs>(OfInputs<Side, decltype(pair)::value, false>(), everyOther(2));
            const Vector odd = weighedSum<pairs>(OfInputs<Side, decltype(pair)::value, true>(), everyOther(1));
            values[2 * pair + 1] = hn::Add(even, odd);
            values[2 * pair + 2] = hn::Sub(even, odd);
        });
        return values;
    }
};

/// His matrix A or, weighed, G: the values of a polynomial of so many terms, at the points.
template <Count Side, Count Terms, bool IsWeighed>
struct Evaluation {
    static constexpr Count from = Terms;
    static constexpr Count to = Side;

    template <class At>
    static HWY_INLINE std::array<Vector, to> of(At at) {
        std::array<Vector, to> values;
        values.front() = atZero<Side, IsWeighed>(at(0));
        values.back() = at(Terms - 1);
        unrolled<Points<Side>::pairs>([&](auto pair) HWY_ATTR {
            const Vector even = weighedSum<(Terms + 1) / 2>(PowersOfPair<Side, IsWeighed, decltype(pair)::value, 0>(),
                                                            [&](Count i) HWY_ATTR { return at(2 * i); });
            const Vector odd = weighedSum<Terms / 2>(PowersOfPair<Side, IsWeighed, decltype(pair)::value, 1>(),
                                                     [&](Count i) HWY_ATTR { return at(2 * i + 1); });
            values[2 * pair + 1] = hn::Add(even, odd);
            values[2 * pair + 2] = hn::Sub(even, odd);
        });
        return values;
    }
};

/// The same matrix, transposed.
template <Count Side, Count Terms, bool IsWeighed>
struct Restoration {
    static constexpr Count from = Side;
    static constexpr Count to = Terms;

    template <class At>
    static HWY_INLINE std::array<Vector, to> of(At at) {
        constexpr Count pairs = Points<Side>::pairs;
        std::array<std::array<Vector, pairs>, 2> byParity;
        unrolled<pairs>([&](auto pair) HWY_ATTR {
            byParity[0][pair] = hn::Add(at(2 * pair + 1), at(2 * pair + 2));
            byParity[1][pair] = hn::Sub(at(2 * pair + 1), at(2 * pair + 2));
        });
        std::array<Vector, to> values;
        unrolled<Terms>([&](auto term) HWY_ATTR {
            values[term] = weighedSum<pairs>(PowersOfAll<Side, IsWeighed, decltype(term)::value>(),
                                             [&](Count pair) HWY_ATTR { return byParity[term % 2][pair]; });
        });
        values.front() = hn::Add(values.front(), atZero<Side, IsWeighed>(at(0)));
        values.back() = hn::Add(values.back(), at(Side - 1));
        return values;
    }
};

/// For each channel, applies the matrix to a line of values, or to a square's rows and then its columns. The functions
/// are load(lanes, cell, channel) and store(lanes, value, cell, channel).
template <class Matrix, bool IsSquare, class Load, class Store>
HWY_FLATTEN void transform(Count channels, Load load, Store store) {
    forEachVector(channels, [&](auto some, Count i) HWY_ATTR {
        std::array<std::array<Vector, Matrix::to>, IsSquare ? Matrix::from : 1> lines;
        for (Count y = 0; y < std::ssize(lines); ++y)
            lines[y] = Matrix::of([&](Count x) HWY_ATTR { return load(some, y * Matrix::from + x, i); });
        for (Count x = 0; x < Matrix::to; ++x) {
            if constexpr (IsSquare) {
                const auto column = Matrix::of([&](Count y) HWY_ATTR { return lines[y][x]; });
                for (Count y = 0; y < Matrix::to; ++y) store(some, column[y], y * Matrix::to + x, i);
            } else {
                store(some, lines[0][x], x, i);
            }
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

template <std::size_t Index>
struct LoopsOf {
    static constexpr PatchForm form = patchForms[Index];
    static constexpr Count side = form.side();
    static_assert(form.planes() <= mostPlanes && form.allTaps() <= mostPatchTaps);

    static void transformPatch(const float* const* cells, Count first, Count channels, float* row, Count planeStride) {
        transform<Interpolation<side>, form.isSquare>(channels, fromCells(cells, first), toRows(row, planeStride));
    }

    static void transformGradients(const float* const* cells, Count first, Count channels, float* row,
                                   Count planeStride) {
        transform<Evaluation<side, form.outputs, false>, form.isSquare>(channels, fromCells(cells, first),
                                                                        toRows(row, planeStride));
    }

    static void transformFilters(const float* taps, Count tapStride, Count count, float* row, Count planeStride) {
        transform<Evaluation<side, form.taps, true>, form.isSquare>(count, fromRows(taps, tapStride),
                                                                    toRows(row, planeStride));
    }

    static void restoreFilters(const float* row, Count planeStride, Count count, float* taps, Count tapStride,
                               bool adds) {
        transform<Restoration<side, form.taps, true>, form.isSquare>(
            count, fromRows(row, planeStride), [=](auto some, Vector value, Count cell, Count i) HWY_ATTR {
                float* own = taps + cell * tapStride + i;
                some.store(adds ? hn::Add(value, some.load(own)) : value, own);
            });
    }

    static void finishPatch(const float* row, Count planeStride, Count channels, const Count* offsets,
                            const Finish& shared) {
        transform<Restoration<side, form.outputs, false>, form.isSquare>(
            channels, fromRows(row, planeStride),
            [offsets, finish = shared](auto some, Vector value, Count cell, Count i) HWY_ATTR {
                if (offsets[cell] >= 0) finishVector(some, value, finish, offsets[cell], i);
            });
    }
};

}  // namespace

void listPatchLoops(Simd& loops) {
    unrolled<patchForms.size()>([&](auto index) HWY_ATTR {
        using Own = LoopsOf<decltype(index)::value>;
        loops.patches[index] = {Own::transformPatch, Own::transformGradients, Own::transformFilters,
                                Own::restoreFilters, Own::finishPatch};
    });
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listPatchLoops);

void addPatchLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listPatchLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
