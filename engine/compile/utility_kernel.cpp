#include "engine/compile/utility_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace tensordyno {

Layout layoutOfChecksums(Index bytes) {
    return Layout::dense(DataType::float32, {divideUp(bytes, bytesPerChecksum), 4});
}

// The twin of checksum.kernel.
void computeChecksums(std::span<const std::byte> bytes, std::byte* sums) {
    using Quad = std::array<std::uint32_t, 4>;
    constexpr Index quadBytes = sizeof(Quad);
    const Index size = std::ssize(bytes);
#pragma omp parallel for
    for (Index first = 0; first < size; first += bytesPerChecksum) {
        Quad sum{};
        for (Index at = first; at < std::min(size, first + bytesPerChecksum); at += quadBytes) {
            Quad words{};
            std::memcpy(words.data(), bytes.data() + at, quadBytes);
            const auto weight = static_cast<std::uint32_t>(2 * (at / quadBytes) + 1);
            for (std::size_t e = 0; e < sum.size(); ++e) sum[e] += (words[e] ^ words[e] >> 16U) * weight;
        }
        std::memcpy(sums + first / bytesPerChecksum * quadBytes, sum.data(), quadBytes);
    }
}

}  // namespace tensordyno
