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

HWY_INLINE Whole loadWhole(AllLanes /*all*/, const std::int8_t* from) {
    return hn::PromoteTo(Ints(), hn::LoadU(Levels(), from));
}

HWY_NOINLINE Whole loadWhole(FirstLanes some, const std::int8_t* from) {
    std::array<std::int8_t, lanes> levels{};
    std::copy_n(from, some.count, levels.begin());
    return loadWhole(AllLanes(), levels.data());
}

template <class Lanes>
HWY_INLINE Vector loadLevels(Lanes some, const std::int8_t* from) {
    return hn::ConvertTo(Full(), loadWhole(some, from));
}

HWY_INLINE void storeLevels(AllLanes /*all*/, Vector v, std::int8_t* to) {
    // Beside this number a float has no fraction, so the sum's low byte is the nearest level.
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Full>(), hn::Add(v, all(0x1.8p23F)));
    hn::StoreU(hn::BitCast(Levels(), hn::TruncateTo(hn::RebindToUnsigned<Levels>(), bits)), Levels(), to);
}

HWY_NOINLINE void storeLevels(FirstLanes some, Vector v, std::int8_t* to) {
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

void sumLevels(const LevelSum& shared, Count first, Count count) {
    const LevelSum sum = shared;
    forEachVector(count, [&](auto some, Count i) HWY_ATTR {
        const Vector part = hn::MulAdd(loadLevels(some, sum.levels[0] + first + i), all(sum.scales[0]), all(sum.shift));
        const Vector whole = hn::MulAdd(loadLevels(some, sum.levels[1] + first + i), all(sum.scales[1]), part);
        storeLevels(some, hn::Min(all(sum.high), hn::Max(all(sum.low), whole)), sum.output + first + i);
    });
}

void widenToPairs(const std::int8_t* x, std::int16_t* result, Count count) { std::copy_n(x, count, result); }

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

/// A Rescaling of some neighbouring channels, whose numbers are in registers.
template <class Lanes>
class Rescaler {
public:
    HWY_INLINE Rescaler(Lanes some, const Rescaling& r, Count channel)
        : some_(some),
          r_(r),
          scale_(hn::Mul(r.scale != nullptr ? some.load(r.scale + channel) : all(1), all(r.gain))),
          bias_(hn::MulAdd(r.bias != nullptr ? some.load(r.bias + channel) : all(0), all(r.gain), all(r.shift))),
          addendScale_(all(r.addendScale * r.gain)),
          low_(all(r.low)),
          high_(all(r.high)) {}

    HWY_INLINE void store(Whole sum, Count place, Count addendPlace) const {
        Vector v = hn::MulAdd(hn::ConvertTo(Full(), sum), scale_, bias_);
        if (r_.addend != nullptr) v = hn::MulAdd(some_.load(r_.addend + addendPlace), addendScale_, v);
        if (r_.addendLevels != nullptr)
            v = hn::MulAdd(loadLevels(some_, r_.addendLevels + addendPlace), addendScale_, v);
        v = hn::Min(high_, hn::Max(low_, v));
        r_.output != nullptr ? some_.store(v, r_.output + place) : storeLevels(some_, v, r_.outputLevels + place);
    }

private:
    Lanes some_;
    const Rescaling& r_;
    Vector scale_, bias_, addendScale_, low_, high_;
};

HWY_INLINE Count addendPlaceOf(const Rescaling& r, Count place) {
    return r.addendPeriod > 0 ? place % r.addendPeriod : place;
}

/// Both take a tile's sums, a row of `width` after another.
HWY_FLATTEN void rescaleTile(const std::int32_t* sums, Count width, const Tile& tile, const Finish& finish) {
    const Rescaling r = *finish.rescaling;  // a copy, which the stores cannot alias
    const float* partial = finish.addend;
    const Count rows = std::min(tile.rowCount, tileRows);
    const Count column = tile.column;
    std::array<Count, tileRows> places;
    std::array<Count, tileRows> addends;
    for (Count row = 0; row < tileRows; ++row) {
        places[row] = tile.outputOffsets[row] + column;
        addends[row] = addendPlaceOf(r, places[row]);
    }
    forEachVector(tile.columnCount, [&](auto some, Count i) HWY_ATTR {
        const Rescaler rescaler(some, r, column + i);
        for (Count row = 0; row < rows; ++row) {
            Whole sum = hn::LoadU(Ints(), sums + row * width + i);
            if (partial != nullptr) sum = hn::Add(sum, hn::BitCast(Ints(), some.load(partial + places[row] + i)));
            rescaler.store(sum, places[row] + i, addends[row] + i);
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
    const float* panel = tile.panels;
    for (Count segment = 0, end = tile.rowStart + tile.segmentDepth; segment < tile.segments; ++segment) {
        const float* const* rows = tile.rows + segment * tileRows;
        for (Count place = tile.rowStart; place < end; ++place, panel += Vectors * lanes) {
            HWY_UNROLL(24)
            for (Count i = 0; i < tileRows * Vectors; ++i)
                sums[i] = addPairs(sums[i], all(rows[i / Vectors][place]), AllLanes::load(panel + i % Vectors * lanes));
        }
    }
    HWY_UNROLL(24)
    for (Count i = 0; i < tileRows * Vectors; ++i) hn::StoreU(sums[i], Ints(), results + i * lanes);
}

template <Count Vectors>
HWY_INLINE void multiplyPanelOfPairs(const Tile& tile, const Finish& finish) {
    if constexpr (Vectors > 1) {
        if (tile.columnCount <= (Vectors - 1) * lanes) return multiplyPanelOfPairs<Vectors - 1>(tile, finish);
    }
    std::array<std::int32_t, tileRows * Vectors * lanes> sums;
    sumPairs<Vectors>(tile, sums.data());
    (finish.rescaling != nullptr ? rescaleTile : keepPartialSums)(sums.data(), Vectors * lanes, tile, finish);
}

void multiplyPairs(const Tile& tile, const Finish& finish) {
    for (Count piece = 0; piece < tile.wanted.count; ++piece) fetchPiece(tile.wanted.pieces[piece]);
    Tile panel = tile;
    for (Count done = 0; done < tile.columnCount; done += tileColumns) {
        panel.column = tile.column + done;
        panel.columnCount = std::min(tileColumns, tile.columnCount - done);
        multiplyPanelOfPairs<mostVectors>(panel, finish);
        panel.panels += tile.segments * tile.segmentDepth * tileColumns;
    }
}

template <Count Pixels>
HWY_INLINE void sumLevelPixels(const LevelTaps& taps, const Rescaling& r, Count pixel, Count addendOffset) {
    forEachVector(taps.channels, [&](auto some, Count channel) HWY_ATTR {
        std::array<Whole, Pixels> sums;
        HWY_UNROLL(6)
        for (Whole& sum : sums) sum = hn::Zero(Ints());
        for (Count tap = 0; tap < taps.count; ++tap) {
            const Vector weights = some.load(taps.weights[tap] + channel);
            const std::int8_t* values = taps.values[tap] + pixel * taps.valueStep + channel;
            HWY_UNROLL(6)
            for (Count i = 0; i < Pixels; ++i)
                sums[i] = addPairs(sums[i], hn::BitCast(Full(), loadWhole(some, values + i * taps.valueStep)), weights);
        }
        const Rescaler rescaler(some, r, channel);
        HWY_UNROLL(6)
        for (Count i = 0; i < Pixels; ++i) {
            const Count place = (pixel + i) * taps.channels + channel;
            rescaler.store(sums[i], taps.outputOffset + place, addendOffset + place);
        }
    });
}

HWY_FLATTEN void sumLevelProducts(const LevelTaps& sharedTaps, const Rescaling& shared) {
    constexpr Count together = 6;
    const LevelTaps taps = sharedTaps;
    const Rescaling r = shared;
    const Count addendOffset = addendPlaceOf(r, taps.outputOffset);
    Count pixel = 0;
    for (; pixel + together <= taps.pixels; pixel += together) sumLevelPixels<together>(taps, r, pixel, addendOffset);
    for (; pixel + 2 <= taps.pixels; pixel += 2) sumLevelPixels<2>(taps, r, pixel, addendOffset);
    if (pixel < taps.pixels) sumLevelPixels<1>(taps, r, pixel, addendOffset);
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
    loops.sumLevels = sumLevels;
    loops.widenToPairs = widenToPairs;
    loops.multiplyPairs = multiplyPairs;
    loops.sumLevelProducts = sumLevelProducts;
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
