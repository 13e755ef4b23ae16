// The arithmetic utility kernel's loop, for each instruction set's own file.
#pragma once

#include "engine/compile/utility_kernel.h"

namespace tensordyno::cpu {

/// Enough to fill three pipes that are four deep, and few enough for AVX2's registers.
inline constexpr Index peakChains = 12;

/// The loop is reached through a pointer, so no compiler knows these.
struct PeakWork {
    Index thread = 0;
    Index rounds = 0;
    float one = 1;
    float step = 1;
    float stepBack = 1 - stepsPerRound;
};

struct PeakKernel {
    const char* name = "";
    Index depth = 1;
    Index lanes = 0;
    float (*run)(const PeakWork&) = nullptr;  ///< null if there is no such instruction
    const char* caveat = nullptr;
};

/// In bf16 or int8, which Highway has no instructions for.
PeakKernel dotProductKernel(Precision precision);

}  // namespace tensordyno::cpu

// A macro, because a template could not take on its caller's instruction set.
#define TENSORDYNO_PEAK_LOOP(work, stateOf, stepOf, advance, meanOf)                                                   \
    decltype(stateOf(1.0F)) chains[peakChains]; /* NOLINT(*-avoid-c-arrays): a template drops a vector's attributes */ \
    _Pragma("GCC unroll 16") for (Index c = 0; c < peakChains; ++c) chains[c] =                                        \
        stateOf(static_cast<float>(startOfChain((work).thread, c)));                                                   \
    const auto ahead = stepOf((work).step);                                                                            \
    auto back = stepOf((work).stepBack);                                                                               \
    for (Index round = 1; round <= (work).rounds; ++round) {                                                           \
        if (round == (work).rounds) back = ahead;                                                                      \
        for (Index s = 1; s < stepsPerRound; ++s) {                                                                    \
            _Pragma("GCC unroll 16") for (auto& chain : chains) chain = advance(chain, ahead);                         \
        }                                                                                                              \
        _Pragma("GCC unroll 16") for (auto& chain : chains) chain = advance(chain, back);                              \
    }                                                                                                                  \
    float total = 0;                                                                                                   \
    _Pragma("GCC unroll 16") for (Index c = 0; c < peakChains; ++c) total +=                                           \
        static_cast<float>(c + 1) * static_cast<float>(meanOf(chains[c]));                                             \
    return total;
