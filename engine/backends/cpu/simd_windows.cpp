// The loops of pools, depthwise convolutions and resizes.
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_windows.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

constexpr Count together = 4;       // pixels, which hide the latency of one another's sums
constexpr Count aheadFloats = 512;  // how far the fetching runs before the loads, at least

/// Calls body(lanes, size, pixel, channel), where size is the constant number of pixels that it takes from there on.
template <class Body>
HWY_INLINE void forEachGroup(const Taps& taps, const float* output, Body body) {
    const float* newest = taps.count > 0 ? *std::max_element(taps.values, taps.values + taps.count) : output;
    const Count ahead = std::max(together, aheadFloats / taps.channels);
    const auto gemm = [&](auto size, Count pixel) HWY_ATTR {
        forEachVector(taps.channels, [&](auto some, Count i) HWY_ATTR {
            for (Count next = pixel + ahead; next < pixel + ahead + size; ++next) {
                prefetch(newest + next * taps.valueStep + i);
                prefetch(output + taps.outputOffset + next * taps.outputStep + i);
            }
            body(some, size, pixel, i);
        });
    };
    Count pixel = 0;
    for (; pixel + together <= taps.pixels; pixel += together) gemm(std::integral_constant<Count, together>(), pixel);
    for (; pixel < taps.pixels; ++pixel) gemm(std::integral_constant<Count, 1>(), pixel);
}

/// Sums addTap(lanes, tap, channel, place, sum) over the taps. The place is the offset of the tap's value.
template <class AddTap>
HWY_INLINE void sumTaps(const Taps taps, const Finish finish, AddTap addTap) {
    forEachGroup(taps, finish.output, [&](auto some, auto size, Count pixel, Count channel) HWY_ATTR {
        std::array<Vector, decltype(size)::value> sums;
        for (Vector& sum : sums) sum = hn::Zero(Full());
        for (Count tap = 0; tap < taps.count; ++tap) {
            for (Count i = 0; i < size; ++i)
                sums[i] = addTap(some, tap, channel, (pixel + i) * taps.valueStep + channel, sums[i]);
        }
        for (Count i = 0; i < size; ++i)
            finishVector(some, sums[i], finish, taps.outputOffset + (pixel + i) * taps.outputStep, channel);
    });
}

void sumProducts(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [=](auto some, Count tap, Count channel, Count place, Vector sum) HWY_ATTR {
        return hn::MulAdd(some.load(taps.values[tap] + place), some.load(taps.others[tap] + channel), sum);
    });
}

void sumScaled(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [=](auto some, Count tap, Count, Count place, Vector sum) HWY_ATTR {
        return hn::MulAdd(some.load(taps.values[tap] + place), all(taps.numbers[tap]), sum);
    });
}

void sumWhereIndexMatches(const Taps& taps, const Finish& finish) {
    sumTaps(taps, finish, [=](auto some, Count tap, Count, Count place, Vector sum) HWY_ATTR {
        const auto won = hn::Eq(some.load(taps.others[tap] + place), all(taps.numbers[tap]));
        return hn::Add(sum, hn::IfThenElseZero(won, some.load(taps.values[tap] + place)));
    });
}

void maximum(const Taps& sharedTaps, const Finish& sharedFinish, float* indices) {
    const Taps taps = sharedTaps;
    const Finish finish = sharedFinish;
    forEachGroup(taps, finish.output, [&](auto some, auto size, Count pixel, Count channel) HWY_ATTR {
        const auto valueAt = [&](Count tap, Count i) HWY_ATTR {
            return some.load(taps.values[tap] + (pixel + i) * taps.valueStep + channel);
        };
        std::array<Vector, decltype(size)::value> best;
        std::array<Vector, decltype(size)::value> index;
        for (Count i = 0; i < size; ++i) {
            best[i] = valueAt(0, i);
            index[i] = all(taps.numbers[0]);
        }
        for (Count tap = 1; tap < taps.count; ++tap) {
            for (Count i = 0; i < size; ++i) {
                const Vector value = valueAt(tap, i);
                index[i] = hn::IfThenElse(hn::Gt(value, best[i]), all(taps.numbers[tap]), index[i]);
                best[i] = hn::Max(best[i], value);
            }
        }
        for (Count i = 0; i < size; ++i) {
            const Count offset = taps.outputOffset + (pixel + i) * taps.outputStep;
            finishVector(some, best[i], finish, offset, channel);
            if (indices != nullptr) some.store(index[i], indices + offset + channel);
        }
    });
}

void resizeLine(const float* line, const Blends& sharedBlends, Count channels, const Finish& sharedFinish) {
    const Blends blends = sharedBlends;
    const Finish finish = sharedFinish;
    for (Count place = 0, first = 0; place < blends.places; first = blends.ends[place++]) {
        forEachVector(channels, [&](auto some, Count i) HWY_ATTR {
            Vector sum = hn::Zero(Full());
            for (Count entry = first; entry < blends.ends[place]; ++entry)
                sum =
                    hn::MulAdd(some.load(line + blends.sources[entry] * channels + i), all(blends.weights[entry]), sum);
            finishVector(some, sum, finish, place * channels, i);
        });
    }
}

void addProducts(const Taps& shared, const float* dy, float* sums) {
    const Taps taps = shared;
    forEachGroup(taps, dy, [&](auto some, auto size, Count pixel, Count channel) HWY_ATTR {
        std::array<Vector, decltype(size)::value> factors;
        for (Count i = 0; i < size; ++i)
            factors[i] = some.load(dy + taps.outputOffset + (pixel + i) * taps.outputStep + channel);
        for (Count tap = 0; tap < taps.count; ++tap) {
            float* own = sums + static_cast<Count>(taps.numbers[tap]) * taps.channels + channel;
            Vector sum = some.load(own);
            for (Count i = 0; i < size; ++i)
                sum = hn::MulAdd(factors[i], some.load(taps.values[tap] + (pixel + i) * taps.valueStep + channel), sum);
            some.store(sum, own);
        }
    });
}

}  // namespace

void listWindowLoops(Simd& loops) {
    loops.sumProducts = sumProducts;
    loops.sumScaled = sumScaled;
    loops.sumWhereIndexMatches = sumWhereIndexMatches;
    loops.maximum = maximum;
    loops.resizeLine = resizeLine;
    loops.addProducts = addProducts;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listWindowLoops);

void addWindowLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listWindowLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
