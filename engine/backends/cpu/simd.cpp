#include "engine/backends/cpu/simd.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// It must follow those two.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Count = std::int64_t;
using Full = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;

constexpr Count lanes = hn::MaxLanes(Full());
constexpr Count tileVectors = lanes >= 16 ? 4 : 2;  // AVX-512 has twice the registers
constexpr Count tileColumns = tileVectors * lanes;
static_assert(tileColumns <= mostTileColumns);

/// Calls body(tag, index) on whole vectors, and then on the remaining values one by one.
template <class Body>
HWY_INLINE void forEachVector(Count count, Body body) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes) body(Full(), i);
    for (; i < count; ++i) body(Single(), i);
}

template <class D>
HWY_INLINE void finishVector(D d, hn::Vec<D> v, const Finish& finish, Count rowOffset, Count column) {
    const Count place = rowOffset + column;
    const auto low = hn::Set(d, finish.low);
    const auto high = hn::Set(d, finish.high);
    if (finish.bias != nullptr) v = hn::Add(v, hn::LoadU(d, finish.bias + column));
    if (finish.addend != nullptr) v = hn::Add(v, hn::LoadU(d, finish.addend + place));
    if (finish.gate != nullptr) {
        const auto gate = hn::LoadU(d, finish.gate + place);
        v = hn::IfThenElseZero(hn::And(hn::Gt(gate, low), hn::Lt(gate, high)), v);
    } else {
        v = hn::Min(high, hn::Max(low, v));  // in this order, x86 passes a NaN on
    }
    hn::StoreU(v, d, finish.output + place);
}

HWY_NOINLINE void finishEdgeTile(const float* sums, const Tile& tile, const Finish& finish) {
    for (Count row = 0; row < tile.rowCount; ++row) {
        forEachVector(tile.columnCount, [&](auto d, Count i) HWY_ATTR {
            finishVector(d, hn::LoadU(d, sums + row * tileColumns + i), finish, tile.outputOffsets[row],
                         tile.column + i);
        });
    }
}

// Every loop over the sums must be unrolled, or they would not stay in registers.
void multiplyTile(const Tile& tile, const Finish& shared) {
    const Full d;
    std::array<hn::Vec<Full>, tileRows * tileVectors> sums;
    HWY_UNROLL(24)
    for (auto& sum : sums) sum = hn::Zero(d);
    const float* panel = tile.panel;
    const float* upcoming = panel + tile.ahead;
    const Count end = tile.segmentDepth * tile.rowStep;
    for (Count segment = 0; segment < tile.segments; ++segment) {
        const float* const* rows = tile.rows + segment * tileRows;
        HWY_UNROLL(2)
        for (Count k = 0; k < end; k += tile.rowStep, panel += tileColumns, upcoming += cacheLineFloats) {
            __builtin_prefetch(upcoming, 0, 2);
            HWY_UNROLL(24)
            for (Count i = 0; i < tileRows * tileVectors; ++i) {
                sums[i] = hn::MulAdd(hn::Set(d, rows[i / tileVectors][k]),
                                     hn::LoadU(d, panel + i % tileVectors * lanes), sums[i]);
            }
        }
    }
    if (tile.rowCount == tileRows && tile.columnCount == tileColumns) {
        const Finish finish = shared;  // a copy, which the stores cannot alias
        const Count column = tile.column;
        HWY_UNROLL(24)
        for (Count i = 0; i < tileRows * tileVectors; ++i) {
            finishVector(d, sums[i], finish, tile.outputOffsets[i / tileVectors], column + i % tileVectors * lanes);
        }
        return;
    }
    std::array<float, tileRows * tileColumns> spilled;
    HWY_UNROLL(24)
    for (Count i = 0; i < tileRows * tileVectors; ++i) hn::StoreU(sums[i], d, spilled.data() + i * lanes);
    finishEdgeTile(spilled.data(), tile, shared);
}

template <class Operation>
HWY_INLINE void binary(const float* a, const float* b, float* result, Count count, Operation operation) {
    forEachVector(count, [&](auto d, Count i) HWY_ATTR {
        hn::StoreU(operation(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, result + i);
    });
}

void add(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Add(x, y); });
}

void subtract(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Sub(x, y); });
}

void multiply(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Mul(x, y); });
}

void divide(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Div(x, y); });
}

void squareRoot(const float* x, float* result, Count count) {
    forEachVector(count, [&](auto d, Count i) HWY_ATTR { hn::StoreU(hn::Sqrt(hn::LoadU(d, x + i)), d, result + i); });
}

void greater(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR {
        return hn::IfThenElseZero(hn::Gt(x, y), hn::Set(hn::DFromV<decltype(x)>(), 1));
    });
}

void equal(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR {
        return hn::IfThenElseZero(hn::Eq(x, y), hn::Set(hn::DFromV<decltype(x)>(), 1));
    });
}

/// Highway's functions may turn a NaN into a number, which would hide it from the checks.
template <class Function>
HWY_INLINE void unary(const float* x, float* result, Count count, Function function) {
    const auto compute = [&](const float* from, float* to) HWY_ATTR {
        const auto v = hn::LoadU(Full(), from);
        hn::StoreU(hn::IfThenElse(hn::IsNaN(v), v, function(Full(), v)), Full(), to);
    };
    Count i = 0;
    for (; i + lanes <= count; i += lanes) compute(x + i, result + i);
    if (i == count) return;
    std::array<float, lanes> rest{};
    std::copy(x + i, x + count, rest.begin());
    compute(rest.data(), rest.data());
    std::copy_n(rest.begin(), count - i, result + i);
}

// Highway's is valid up to 104, where it has long overflowed. Below the other bound it would give slow subnormals.
HWY_INLINE hn::Vec<Full> boundedExp(Full d, hn::Vec<Full> x) {
    const auto least = hn::Set(d, -87);
    return hn::IfThenZeroElse(hn::Lt(x, least), hn::Exp(d, hn::Clamp(x, least, hn::Set(d, 100))));
}

void exponential(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR { return boundedExp(d, v); });
}

void hyperbolicTangent(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR { return hn::Tanh(d, v); });
}

void logistic(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR {
        return hn::Div(hn::Set(d, 1), hn::Add(hn::Set(d, 1), boundedExp(d, hn::Neg(v))));
    });
}

// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
void errorFunction(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR {
        const auto one = hn::Set(d, 1);
        const auto t = hn::Div(one, hn::MulAdd(hn::Abs(v), hn::Set(d, 0.3275911F), one));
        auto series = hn::Zero(d);
        for (const float factor : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
            series = hn::Mul(hn::Add(series, hn::Set(d, factor)), t);
        return hn::CopySign(hn::NegMulAdd(series, boundedExp(d, hn::Neg(hn::Mul(v, v))), one), v);
    });
}

float sum(const float* x, Count count) {
    auto sums = hn::Zero(Full());
    Count i = 0;
    for (; i + lanes <= count; i += lanes) sums = hn::Add(sums, hn::LoadU(Full(), x + i));
    return std::accumulate(x + i, x + count, hn::GetLane(hn::SumOfLanes(Full(), sums)));
}

float largest(const float* x, Count count) {
    auto leaders = hn::Set(Full(), x[0]);
    Count i = 0;
    for (; i + lanes <= count; i += lanes) leaders = hn::Max(leaders, hn::LoadU(Full(), x + i));
    float leader = hn::GetLane(hn::MaxOfLanes(Full(), leaders));
    for (; i < count; ++i) leader = std::max(leader, x[i]);
    return leader;
}

void finishRow(const float* sums, const Finish& shared, Count count) {
    const Finish finish = shared;
    forEachVector(count, [&](auto d, Count i) HWY_ATTR { finishVector(d, hn::LoadU(d, sums + i), finish, 0, i); });
}

void addProducts(const float* a, const float* b, float* sums, Count count) {
    forEachVector(count, [&](auto d, Count i) HWY_ATTR {
        hn::StoreU(hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), hn::LoadU(d, sums + i)), d, sums + i);
    });
}

void widen(const std::uint16_t* x, float* result, Count count) {
    forEachVector(count, [&](auto d, Count i) HWY_ATTR {
        const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, decltype(d)>(), x + i);
        const auto bits = hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<decltype(d)>(), halves));
        hn::StoreU(hn::BitCast(d, bits), d, result + i);
    });
}

// Highway's own conversion truncates.
void narrow(const float* x, std::uint16_t* result, Count count) {
    constexpr float quietNan = std::numeric_limits<float>::quiet_NaN();  // others could round to a number
    forEachVector(count, [&](auto d, Count i) HWY_ATTR {
        const hn::RebindToUnsigned<decltype(d)> words;
        const hn::Rebind<std::uint16_t, decltype(d)> halves;
        const auto value = hn::LoadU(d, x + i);
        const auto bits = hn::BitCast(words, hn::IfThenElse(hn::IsNaN(value), hn::Set(d, quietNan), value));
        const auto isOdd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
        const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(isOdd, hn::Set(words, 0x7fff))));
        hn::StoreU(hn::DemoteTo(halves, hn::BitCast(hn::RebindToSigned<decltype(d)>(), rounded)), halves, result + i);
    });
}

/// Sums addTap(tag, tap, channel, sum) over the taps, several vectors at a time to hide the additions' latency.
template <class AddTap>
HWY_INLINE void sumTaps(const Taps& taps, const Finish& shared, AddTap addTap) {
    const Finish finish = shared;
    const Count offset = taps.outputOffset;
    constexpr Count together = 4;
    Count first = 0;
    for (; first + together * lanes <= taps.channels; first += together * lanes) {
        const Full d;
        std::array sums{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
        for (Count tap = 0; tap < taps.count; ++tap) {
            for (Count i = 0; i < together; ++i) sums[i] = addTap(d, tap, first + i * lanes, sums[i]);
        }
        for (Count i = 0; i < together; ++i) finishVector(d, sums[i], finish, offset, first + i * lanes);
    }
    forEachVector(taps.channels - first, [&](auto d, Count i) HWY_ATTR {
        auto sum = hn::Zero(d);
        for (Count tap = 0; tap < taps.count; ++tap) sum = addTap(d, tap, first + i, sum);
        finishVector(d, sum, finish, offset, first + i);
    });
}

void sumProducts(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [&](auto d, Count tap, Count i, auto sum) HWY_ATTR {
        return hn::MulAdd(hn::LoadU(d, taps.values[tap] + i), hn::LoadU(d, taps.others[tap] + i), sum);
    });
}

void sumScaled(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [&](auto d, Count tap, Count i, auto sum) HWY_ATTR {
        return hn::MulAdd(hn::LoadU(d, taps.values[tap] + i), hn::Set(d, taps.numbers[tap]), sum);
    });
}

void sumWhereIndexMatches(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [&](auto d, Count tap, Count i, auto sum) HWY_ATTR {
        const auto won = hn::Eq(hn::LoadU(d, taps.others[tap] + i), hn::Set(d, taps.numbers[tap]));
        return hn::Add(sum, hn::IfThenElseZero(won, hn::LoadU(d, taps.values[tap] + i)));
    });
}

void maximum(const Taps& taps, const Finish& shared, float* indices) {
    const Finish finish = shared;
    forEachVector(taps.channels, [&](auto d, Count i) HWY_ATTR {
        auto best = hn::LoadU(d, taps.values[0] + i);
        auto index = hn::Set(d, taps.numbers[0]);
        for (Count tap = 1; tap < taps.count; ++tap) {
            const auto value = hn::LoadU(d, taps.values[tap] + i);
            index = hn::IfThenElse(hn::Gt(value, best), hn::Set(d, taps.numbers[tap]), index);
            best = hn::Max(best, value);
        }
        finishVector(d, best, finish, taps.outputOffset, i);
        if (indices != nullptr) hn::StoreU(index, d, indices + taps.outputOffset + i);
    });
}

/// Winograd's matrix B, transposed, on the six values that at(i) gives.
template <class D, class At>
HWY_INLINE auto transformSix(D d, At at) {
    const auto two = hn::Set(d, 2);
    const auto four = hn::Set(d, 4);
    const auto five = hn::Set(d, 5);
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
template <class D, class At>
HWY_INLINE auto restoreFour(D d, At at) {
    const auto even1 = hn::Add(at(1), at(2));
    const auto odd1 = hn::Sub(at(1), at(2));
    const auto even2 = hn::Add(at(3), at(4));
    const auto odd2 = hn::Sub(at(3), at(4));
    return std::array{hn::Add(at(0), hn::Add(even1, even2)), hn::MulAdd(hn::Set(d, 2), odd2, odd1),
                      hn::MulAdd(hn::Set(d, 4), even2, even1), hn::Add(hn::MulAdd(hn::Set(d, 8), odd2, odd1), at(5))};
}

/// His matrix A.
template <class D, class At>
HWY_INLINE auto spreadFour(D d, At at) {
    const auto even1 = hn::Add(at(0), at(2));
    const auto odd1 = hn::Add(at(1), at(3));
    const auto even2 = hn::MulAdd(hn::Set(d, 4), at(2), at(0));
    const auto odd2 = hn::MulAdd(hn::Set(d, 8), at(3), hn::Add(at(1), at(1)));
    return std::array{at(0), hn::Add(even1, odd1), hn::Sub(even1, odd1), hn::Add(even2, odd2), hn::Sub(even2, odd2),
                      at(3)};
}

/// His matrix G, for the points 0, 1, -1, 2, -2 and infinity.
template <class D, class At>
HWY_INLINE auto spreadThree(D d, At at) {
    const auto sixth = hn::Set(d, -1.0F / 6);
    const auto even1 = hn::Add(at(0), at(2));
    const auto even2 = hn::Mul(hn::MulAdd(hn::Set(d, 4), at(2), at(0)), hn::Set(d, 1.0F / 24));
    const auto odd2 = hn::Mul(at(1), hn::Set(d, 1.0F / 12));
    return std::array{hn::Mul(at(0), hn::Set(d, 0.25F)),
                      hn::Mul(hn::Add(even1, at(1)), sixth),
                      hn::Mul(hn::Sub(even1, at(1)), sixth),
                      hn::Add(even2, odd2),
                      hn::Sub(even2, odd2),
                      at(2)};
}

/// G, transposed.
template <class D, class At>
HWY_INLINE auto restoreThree(D d, At at) {
    const auto sixth = hn::Set(d, 1.0F / 6);
    const auto even1 = hn::Add(at(1), at(2));
    const auto even2 = hn::Add(at(3), at(4));
    const auto outer = hn::Mul(hn::MulSub(even2, hn::Set(d, 0.25F), even1), sixth);
    return std::array{hn::MulAdd(at(0), hn::Set(d, 0.25F), outer),
                      hn::Mul(hn::MulAdd(hn::Sub(at(3), at(4)), hn::Set(d, 0.5F), hn::Sub(at(2), at(1))), sixth),
                      hn::MulAdd(hn::Sub(even2, even1), sixth, at(5))};
}

/// For each channel, takes a square of From x From values to one of To x To, by a matrix along its rows and then its
/// columns. The functions are load(tag, cell, channel) and store(tag, value, cell, channel).
template <Count From, Count To, class Matrix, class Load, class Store>
HWY_INLINE void transformSquares(Count channels, Matrix matrix, Load load, Store store) {
    forEachVector(channels, [&](auto d, Count i) HWY_ATTR {
        std::array<std::array<hn::Vec<decltype(d)>, To>, From> lines;
        for (Count y = 0; y < From; ++y)
            lines[y] = matrix(d, [&](Count x) HWY_ATTR { return load(d, y * From + x, i); });
        for (Count x = 0; x < To; ++x) {
            const auto column = matrix(d, [&](Count y) HWY_ATTR { return lines[y][x]; });
            for (Count y = 0; y < To; ++y) store(d, column[y], y * To + x, i);
        }
    });
}

HWY_INLINE auto fromCells(const float* const* cells, Count first) {
    return [=](auto d, Count cell, Count i) HWY_ATTR { return hn::LoadU(d, cells[cell] + first + i); };
}

HWY_INLINE auto fromRows(const float* rows, Count stride) {
    return [=](auto d, Count cell, Count i) HWY_ATTR { return hn::LoadU(d, rows + cell * stride + i); };
}

HWY_INLINE auto toRows(float* rows, Count stride) {
    return [=](auto d, auto value, Count cell, Count i) HWY_ATTR { hn::StoreU(value, d, rows + cell * stride + i); };
}

void transformPatch(const float* const* cells, Count first, Count channels, float* row, Count planeStride) {
    const auto matrix = [](auto d, auto at) HWY_ATTR { return transformSix(d, at); };
    transformSquares<patchSide, patchSide>(channels, matrix, fromCells(cells, first), toRows(row, planeStride));
}

void transformGradients(const float* const* cells, Count first, Count channels, float* row, Count planeStride) {
    const auto matrix = [](auto d, auto at) HWY_ATTR { return spreadFour(d, at); };
    transformSquares<patchStep, patchSide>(channels, matrix, fromCells(cells, first), toRows(row, planeStride));
}

void transformFilters(const float* taps, Count tapStride, Count count, float* row, Count planeStride) {
    const auto matrix = [](auto d, auto at) HWY_ATTR { return spreadThree(d, at); };
    transformSquares<3, patchSide>(count, matrix, fromRows(taps, tapStride), toRows(row, planeStride));
}

void restoreFilters(const float* row, Count planeStride, Count count, float* taps) {
    const auto matrix = [](auto d, auto at) HWY_ATTR { return restoreThree(d, at); };
    transformSquares<patchSide, 3>(count, matrix, fromRows(row, planeStride), toRows(taps, count));
}

void finishPatch(const float* row, Count planeStride, Count channels, const Count* offsets, const Finish& shared) {
    const Finish finish = shared;
    const auto matrix = [](auto d, auto at) HWY_ATTR { return restoreFour(d, at); };
    transformSquares<patchSide, patchStep>(channels, matrix, fromRows(row, planeStride),
                                           [&](auto d, auto value, Count cell, Count i) HWY_ATTR {
                                               if (offsets[cell] >= 0) finishVector(d, value, finish, offsets[cell], i);
                                           });
}

}  // namespace

Simd table() {
    return {hwy::TargetName(HWY_TARGET),
            tileColumns,
            multiplyTile,
            add,
            subtract,
            multiply,
            divide,
            greater,
            equal,
            squareRoot,
            exponential,
            hyperbolicTangent,
            logistic,
            errorFunction,
            sum,
            largest,
            finishRow,
            addProducts,
            widen,
            narrow,
            sumProducts,
            sumScaled,
            sumWhereIndexMatches,
            maximum,
            transformPatch,
            transformGradients,
            transformFilters,
            restoreFilters,
            finishPatch};
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(table);

const Simd& simd() {
    static const Simd chosen = HWY_DYNAMIC_DISPATCH(table)();
    return chosen;
}

}  // namespace tensordyno::cpu
#endif
