#include "engine/backends/cpu/peak_loop.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#include <bit>

namespace tensordyno::cpu {
namespace {

constexpr Index lanes = 16;

template <class Vector>
__attribute__((target("avx512f"))) float meanOfLanes(Vector vector) {
    float sum = 0;
    for (Index lane = 0; lane < lanes; ++lane) sum += static_cast<float>(vector[lane]);
    return sum / lanes;
}

__attribute__((target("avx512bw,avx512bf16"))) float addBfloatPairs(const PeakWork& work) {
#define BFLOATS(v) \
    reinterpret_cast<__m512bh>(_mm512_set1_epi16(static_cast<short>(std::bit_cast<std::uint32_t>(v) >> 16U)))
#define ADVANCE(s, step) _mm512_dpbf16_ps(s, one, step)
    const auto one = BFLOATS(work.one);
    TENSORDYNO_PEAK_LOOP(work, _mm512_set1_ps, BFLOATS, ADVANCE, meanOfLanes)
#undef ADVANCE
}

__attribute__((target("avx512bw,avx512vnni"))) float addByteQuads(const PeakWork& work) {
#define WHOLES(v) reinterpret_cast<__v16si>(_mm512_set1_epi32(static_cast<int>(v)))
#define BYTES(v) _mm512_set1_epi8(static_cast<char>(static_cast<int>(v)))
#define ADVANCE(s, step) reinterpret_cast<__v16si>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(s), one, step))
    const auto one = BYTES(work.one);
    TENSORDYNO_PEAK_LOOP(work, WHOLES, BYTES, ADVANCE, meanOfLanes)
}

}  // namespace

PeakKernel dotProductKernel(Precision precision) {
    const char* caveat = __builtin_cpu_supports("amx-tile") != 0
                             ? "This processor's AMX tiles are faster. Only the large product in bf16 reaches them."
                             : nullptr;
    if (precision == Precision::bf16 && __builtin_cpu_supports("avx512bf16") != 0)
        return {"AVX512-BF16", 2, lanes, addBfloatPairs, caveat};
    if (precision == Precision::int8 && __builtin_cpu_supports("avx512vnni") != 0)
        return {"AVX512-VNNI", 4, lanes, addByteQuads, caveat};
    return {};
}

}  // namespace tensordyno::cpu

#else

tensordyno::cpu::PeakKernel tensordyno::cpu::dotProductKernel(Precision /*precision*/) { return {}; }

#endif
