// The loops of language models' activations: their caches, their 8-bit blocks, and attention for a few queries.
#include "engine/backends/cpu/simd_targets.h"
#include "engine/graph/int8_blocks.h"
#include "engine/graph/narrow_floats.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_language.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

using Shorts = hn::Rebind<std::uint16_t, Full>;

void widenHalves(const std::uint16_t* x, float* result, Count count) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes) {
        prefetch(x + i + 2048);
        AllLanes::store(hn::PromoteTo(Full(), hn::BitCast(Halves(), hn::LoadU(Shorts(), x + i))), result + i);
    }
    std::transform(x + i, x + count, result + i, fromHalf);
}

void narrowHalves(const float* x, std::uint16_t* result, Count count) {
    Count i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // elsewhere, Highway may truncate
    for (; i + lanes <= count; i += lanes)
        hn::StoreU(hn::BitCast(Shorts(), hn::DemoteTo(Halves(), AllLanes::load(x + i))), Shorts(), result + i);
#endif
    std::transform(x + i, x + count, result + i, toHalf);
}

void roundToBlocks(const float* x, Int8Block* blocks, Count count) {
    const hn::RebindToSigned<Full> ints;
    const hn::Rebind<std::int8_t, Full> bytes;
    for (; count > 0; count -= groupLength, x += groupLength, ++blocks) {
        Vector sizes = all(0);
        for (Count i = 0; i < groupLength; i += lanes) sizes = hn::Max(sizes, hn::Abs(AllLanes::load(x + i)));
        const float largest = hn::GetLane(hn::MaxOfLanes(Full(), sizes));
        const bool isZero = largest < smallestRounded;
        const Vector gain = all(isZero ? 0 : largestLevel / largest);
        blocks->scale = isZero ? 0 : largest / largestLevel;
        for (Count half = 0; half < 2; ++half) {
            auto sums = hn::Zero(ints);
            for (Count i = half * groupLength / 2; i < (half + 1) * groupLength / 2; i += lanes) {
                const auto levels = hn::NearestInt(hn::Mul(AllLanes::load(x + i), gain));
                hn::StoreU(hn::DemoteTo(bytes, levels), bytes, blocks->levels.data() + i);
                sums = hn::Add(sums, levels);
            }
            blocks->sumsOfHalves[half] = blocks->scale * static_cast<float>(hn::GetLane(hn::SumOfLanes(ints, sums)));
        }
        blocks->sum = blocks->sumsOfHalves[0] + blocks->sumsOfHalves[1];
    }
}

void dotRows(const Area& shared, const float* x, float* dots) {
    const Area area = shared;
    for (Count row = 0; row < area.rows; ++row) {
        Vector sums = all(0);
        forEachVector(area.columns, [&](auto some, Count i) HWY_ATTR {
            sums = hn::MulAdd(some.load(area.first + row * area.stride + i), some.load(x + i), sums);
        });
        dots[row] = hn::GetLane(hn::SumOfLanes(Full(), sums));
    }
}

void addRows(const Area& shared, const float* weights, float* sums) {
    const Area area = shared;
    forEachVector(area.columns, [&](auto some, Count i) HWY_ATTR {
        Vector total = some.load(sums + i);
        for (Count row = 0; row < area.rows; ++row)
            total = hn::MulAdd(some.load(area.first + row * area.stride + i), all(weights[row]), total);
        some.store(total, sums + i);
    });
}

}  // namespace

void listLanguageLoops(Simd& loops) {
    loops.widenHalves = widenHalves;
    loops.narrowHalves = narrowHalves;
    loops.roundToBlocks = roundToBlocks;
    loops.dotRows = dotRows;
    loops.addRows = addRows;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listLanguageLoops);

void addLanguageLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listLanguageLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
