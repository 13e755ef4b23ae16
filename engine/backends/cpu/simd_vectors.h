// What the inner loops share. Highway compiles it once for each instruction set, hence the guard that toggles.
#if defined(TENSORDYNO_SIMD_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORDYNO_SIMD_VECTORS
#undef TENSORDYNO_SIMD_VECTORS
#else
#define TENSORDYNO_SIMD_VECTORS
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/backends/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<float>;
using Vector = hn::Vec<Full>;
using Halves = hn::Rebind<hwy::float16_t, Full>;

inline constexpr Count lanes = hn::MaxLanes(Full());

inline constexpr Count mostVectors = lanes >= 16 ? 4 : 2;  // in a tile's row; AVX-512 has twice the registers
inline constexpr Count tileColumns = mostVectors * lanes;
static_assert(tileColumns <= mostTileColumns);

HWY_INLINE void fetchPiece(const float* piece) {
    for (Count i = 0; i < Wanted::pieceFloats; i += cacheLineFloats) prefetch(piece + i);
}

HWY_INLINE Vector all(float value) { return hn::Set(Full(), value); }

struct AllLanes {
    static HWY_INLINE Vector load(const float* from) { return hn::LoadU(Full(), from); }
    static HWY_INLINE void store(Vector vector, float* to) { hn::StoreU(vector, Full(), to); }
};

/// The others are loaded as zeros, and their memory is never touched.
struct FirstLanes {
    Count count;

#if HWY_MEM_OPS_MIGHT_FAULT
    HWY_NOINLINE Vector load(const float* from) const {
        std::array<float, lanes> values{};
        std::copy_n(from, count, values.begin());
        return AllLanes::load(values.data());
    }
    HWY_NOINLINE void store(Vector vector, float* to) const {
        std::array<float, lanes> values;
        AllLanes::store(vector, values.data());
        std::copy_n(values.begin(), count, to);
    }
#else
    HWY_INLINE Vector load(const float* from) const { return hn::MaskedLoad(hn::FirstN(Full(), count), Full(), from); }
    HWY_INLINE void store(Vector vector, float* to) const {
        hn::BlendedStore(vector, hn::FirstN(Full(), count), Full(), to);
    }
#endif
};

/// Calls body(lanes, index) on whole vectors, and then on what remains.
template <class Body>
HWY_INLINE void forEachVector(Count count, Body body) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes) body(AllLanes(), i);
    if (i < count) body(FirstLanes{count - i}, i);
}

HWY_INLINE Vector clamped(Vector v, const Finish& finish) {
    return hn::Min(all(finish.high), hn::Max(all(finish.low), v));  // in this order, x86 passes a NaN on
}

HWY_INLINE Vector gated(Vector v, Vector gate, const Finish& finish) {
    return hn::IfThenElseZero(hn::And(hn::Gt(gate, all(finish.low)), hn::Lt(gate, all(finish.high))), v);
}

template <class Lanes>
HWY_INLINE void finishVector(Lanes some, Vector v, const Finish& finish, Count rowOffset, Count column) {
    const Count place = rowOffset + column;
    if (finish.bias != nullptr) v = hn::Add(v, some.load(finish.bias + column));
    if (finish.addend != nullptr) v = hn::Add(v, some.load(finish.addend + place));
    v = finish.gate != nullptr ? gated(v, some.load(finish.gate + place), finish) : clamped(v, finish);
    some.store(v, finish.output + place);
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
