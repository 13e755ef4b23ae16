// The loops of 8-bit levels.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_levels.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

using Levels = hn::Rebind<std::int8_t, Full>;
using Ints = hn::RebindToSigned<Full>;
using Whole = hn::Vec<Ints>;

HWY_INLINE Vector loadLevels(AllLanes /*all*/, const std::int8_t* from) {
    return hn::ConvertTo(Full(), hn::PromoteTo(Ints(), hn::LoadU(Levels(), from)));
}

HWY_INLINE Vector loadLevels(FirstLanes some, const std::int8_t* from) {
    std::array<std::int8_t, lanes> levels{};
    std::copy_n(from, some.count, levels.begin());
    return loadLevels(AllLanes(), levels.data());
}

HWY_INLINE void storeLevels(AllLanes /*all*/, Vector v, std::int8_t* to) {
    hn::StoreU(hn::DemoteTo(Levels(), hn::NearestInt(v)), Levels(), to);
}

HWY_INLINE void storeLevels(FirstLanes some, Vector v, std::int8_t* to) {
    std::array<std::int8_t, lanes> levels{};
    storeLevels(AllLanes(), v, levels.data());
    std::copy_n(levels.begin(), some.count, to);
}

void widenLevels(const std::int8_t* x, float* result, Count count) {
    forEachVector(count, [&](auto some, Count i) HWY_ATTR { some.store(loadLevels(some, x + i), result + i); });
}

void roundToLevels(const float* x, std::int8_t* result, Count count) {
    forEachVector(count, [&](auto some, Count i) HWY_ATTR { storeLevels(some, some.load(x + i), result + i); });
}

void widenToPairs(const std::int8_t* x, std::int16_t* result, Count count) { std::copy_n(x, count, result); }

constexpr Count mostVectors = lanes >= 16 ? 4 : 2;  // as in simd_tiles.cpp

HWY_INLINE Whole addPairs(Whole sums, Vector first, Vector second) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
    const hn::Repartition<std::int16_t, Full> pairs;
    Whole unused = hn::Zero(Ints());
    return hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(pairs, first), hn::BitCast(pairs, second), sums, unused);
#else
    const Whole a = hn::BitCast(Ints(), first);
    const Whole b = hn::BitCast(Ints(), second);
    const Whole low = hn::Mul(hn::ShiftRight<16>(hn::ShiftLeft<16>(a)), hn::ShiftRight<16>(hn::ShiftLeft<16>(b)));
    return hn::Add(sums, hn::Add(low, hn::Mul(hn::ShiftRight<16>(a), hn::ShiftRight<16>(b))));
#endif
}

/// Both take a tile's sums, a row of `width` after another.
void rescaleTile(const std::int32_t* sums, Count width, const Tile& tile, const Finish& finish) {
    const Rescaling r = *finish.rescaling;  // a copy, which the stores cannot alias
    const float* partial = finish.addend;
    const Count rows = tile.rowCount;
    std::array<Count, tileRows> places{};
    std::array<Count, tileRows> addends{};
    for (Count row = 0; row < rows; ++row) {
        places[row] = tile.outputOffsets[row] + tile.column;
        addends[row] = r.addendPeriod > 0 ? places[row] % r.addendPeriod : places[row];
    }
    forEachVector(tile.columnCount, [&](auto some, Count i) HWY_ATTR {
        const Vector scale = hn::Mul(r.scale != nullptr ? some.load(r.scale + tile.column + i) : all(1), all(r.gain));
        const Vector bias =
            hn::MulAdd(r.bias != nullptr ? some.load(r.bias + tile.column + i) : all(0), all(r.gain), all(r.shift));
        const Vector addendScale = all(r.addendScale * r.gain);
        for (Count row = 0; row < rows; ++row) {
            Whole sum = hn::LoadU(Ints(), sums + row * width + i);
            if (partial != nullptr) sum = hn::Add(sum, hn::BitCast(Ints(), some.load(partial + places[row] + i)));
            Vector v = hn::MulAdd(hn::ConvertTo(Full(), sum), scale, bias);
            if (r.addend != nullptr) v = hn::MulAdd(some.load(r.addend + addends[row] + i), addendScale, v);
            if (r.addendLevels != nullptr)
                v = hn::MulAdd(loadLevels(some, r.addendLevels + addends[row] + i), addendScale, v);
            v = hn::Min(all(r.high), hn::Max(all(r.low), v));
            r.output != nullptr ? some.store(v, r.output + places[row] + i)
                                : storeLevels(some, v, r.outputLevels + places[row] + i);
        }
    });
}

void keepPartialSums(const std::int32_t* sums, Count width, const Tile& tile, const Finish& finish) {
    for (Count row = 0; row < tile.rowCount; ++row) {
        const Count place = tile.outputOffsets[row] + tile.column;
        forEachVector(tile.columnCount, [&](auto some, Count i) HWY_ATTR {
            Whole sum = hn::LoadU(Ints(), sums + row * width + i);
            if (finish.addend != nullptr) sum = hn::Add(sum, hn::BitCast(Ints(), some.load(finish.addend + place + i)));
            some.store(hn::BitCast(Full(), sum), finish.output + place + i);
        });
    }
}

template <Count Vectors>
HWY_NOINLINE void sumPairs(const Tile& tile, std::int32_t* results) {
    std::array<Whole, tileRows * Vectors> sums;  // every loop over them must be unrolled, to keep them in registers
    HWY_UNROLL(24)
    for (Whole& sum : sums) sum = hn::Zero(Ints());
    const float* panel = tile.panel;
    for (Count segment = 0, depth = tile.segmentDepth; segment < tile.segments; ++segment) {
        const float* const* rows = tile.rows + segment * tileRows;
        for (Count place = 0; place < depth; ++place, panel += Vectors * lanes) {
            HWY_UNROLL(24)
            for (Count i = 0; i < tileRows * Vectors; ++i)
                sums[i] = addPairs(sums[i], all(rows[i / Vectors][place]), AllLanes::load(panel + i % Vectors * lanes));
        }
    }
    HWY_UNROLL(24)
    for (Count i = 0; i < tileRows * Vectors; ++i) hn::StoreU(sums[i], Ints(), results + i * lanes);
}

template <Count Vectors>
void multiplyPairs(const Tile& tile, const Finish& finish) {
    if constexpr (Vectors > 1) {
        if (tile.columnCount <= (Vectors - 1) * lanes) return multiplyPairs<Vectors - 1>(tile, finish);
    }
    std::array<std::int32_t, tileRows * Vectors * lanes> sums;
    sumPairs<Vectors>(tile, sums.data());
    (finish.rescaling != nullptr ? rescaleTile : keepPartialSums)(sums.data(), Vectors * lanes, tile, finish);
}

void raiseLevels(const std::int8_t* x, std::int8_t* result, Count count) {
    const hn::CappedTag<std::int8_t, 64> bytes;
    const auto width = static_cast<Count>(hn::Lanes(bytes));
    Count i = 0;
    for (; i + width <= count; i += width)
        hn::StoreU(hn::Max(hn::LoadU(bytes, x + i), hn::LoadU(bytes, result + i)), bytes, result + i);
    for (; i < count; ++i) result[i] = std::max(result[i], x[i]);
}

}  // namespace

void listLevelLoops(Simd& loops) {
    loops.widenLevels = widenLevels;
    loops.roundToLevels = roundToLevels;
    loops.widenToPairs = widenToPairs;
    loops.multiplyPairs = multiplyPairs<mostVectors>;
    loops.raiseLevels = raiseLevels;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listLevelLoops);

void addLevelLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listLevelLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
