// The loops of 8-bit levels.
#include <cmath>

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

void widenLevels(const std::int8_t* x, float* result, Count count) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes) {
        const auto whole = hn::PromoteTo(hn::RebindToSigned<Full>(), hn::LoadU(Levels(), x + i));
        AllLanes::store(hn::ConvertTo(Full(), whole), result + i);
    }
    std::copy(x + i, x + count, result + i);
}

void roundToLevels(const float* x, std::int8_t* result, Count count) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes)
        hn::StoreU(hn::DemoteTo(Levels(), hn::NearestInt(AllLanes::load(x + i))), Levels(), result + i);
    std::transform(x + i, x + count, result + i,
                   [](float value) { return static_cast<std::int8_t>(std::lrint(value)); });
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
