// Seeded, counter-based values: the same on every machine, in any order and from any number of threads.
#pragma once

#include <string_view>

#include "engine/core/hash.h"
#include "engine/graph/graph.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

/// The value at `counter` of SplitMix64's sequence.
constexpr std::uint64_t randomBits(std::uint64_t seed, std::uint64_t counter) {
    std::uint64_t bits = seed + (counter + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31U;
}

/// Uniform values with full 32-bit mantissas, rounded further if the layout's type is narrower; or random blocks of
/// quantised weights. They are those of a longer tensor of that name, from `firstRow` on.
HostTensor fillTensor(const Layout& layout, const Fill& fill, std::string_view name, Index firstRow = 0);

// What passes draw needs only 32-bit arithmetic. functions.kernel has the twins of these.

constexpr std::uint32_t randomWord(std::uint32_t element, std::uint32_t stream, std::uint32_t pass) {
    std::uint32_t bits = element * 0x9e3779b1U + stream * 0x7feb352dU + pass * 0x846ca68bU;
    bits = (bits ^ bits >> 16U) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13U) * 0xc2b2ae35U;
    return bits ^ bits >> 16U;
}

constexpr bool dropoutKeeps(std::uint32_t element, std::uint32_t stream, std::uint32_t pass, float keep) {
    return static_cast<float>(randomWord(element, stream, pass) >> 8U) < keep * 0x1p24F;
}

/// A sum of twelve uniform numbers, which unlike a logarithm and a cosine is the same on every device.
constexpr float normalNoise(std::uint32_t element, std::uint32_t stream, std::uint32_t pass) {
    std::uint32_t sum = 0;
    for (std::uint32_t term = 0; term < 12; ++term) sum += randomWord(12 * element + term, stream, pass) >> 12U;
    return static_cast<float>(sum) * 0x1p-20F - 6;
}

}  // namespace tensordyno
