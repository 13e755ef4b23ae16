#include "engine/compile/utility_kernel.h"

#include <algorithm>
#include <array>
#include <cmath>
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

Layout layoutOfScan(const Layout& scanned) {
    return Layout::dense(DataType::int32, {divideUp(scanned.rows() * scanned.pitch, valuesPerScanPart), 4});
}

// The twin of scan.kernel.
void computeScan(const HostTensor& tensor, ScanCounts* parts) {
    const Index pitch = tensor.layout().pitch;
    const Index channels = tensor.layout().channels();
    const Index values = tensor.layout().rows() * pitch;
#pragma omp parallel for
    for (Index first = 0; first < values; first += valuesPerScanPart) {
        const Index end = std::min(values, first + valuesPerScanPart);
        std::array<double, 8 * longestSegment> scratch{};
        ScanCounts counts;
        for (Index at = first, count = 0; at < end; at += count) {
            const Index channel = at % pitch;
            const bool isGap = channel >= channels;
            count = std::min({std::ssize(scratch), (isGap ? pitch : channels) - channel, end - at});
            const std::span read(tensor.read({at / pitch, channel, count}, scratch.data()), count);
            (isGap ? counts.nonZeroGaps : counts.nonZero) += count - std::ranges::count(read, 0.0);
            if (!isGap) counts.finite += std::ranges::count_if(read, [](double value) { return std::isfinite(value); });
        }
        parts[first / valuesPerScanPart] = counts;
    }
}

}  // namespace tensordyno
