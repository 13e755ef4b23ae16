// Kernels that belong to no graph: a loop of one arithmetic instruction, a checksum, and a scan.
#pragma once

#include <span>

#include "engine/core/microbenchmark.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

struct UtilityKernel {
    enum class Kind : std::uint8_t { arithmetic, checksum, scan };

    Kind kind = Kind::checksum;
    Units units = Units::vector;
    Precision precision = Precision::fp32;
    Index rounds = 0;
};

/// In each round of the arithmetic utility kernel, each chain adds 1 so many times less one, and then takes all that
/// back; the last round adds 1 there too. So the sums stay exact even in 8 bits, and one lost instruction shows.
inline constexpr Index stepsPerRound = 16;

/// How a device runs the arithmetic utility kernel. Each thread writes a quad: the sum of its chains' last values, each
/// times its number from 1, and the rounds that it made.
struct PeakLoop {
    std::string instruction;
    Index chains = 0;
    Index depth = 1;        ///< the products that one instruction adds to each sum
    Index macsPerStep = 1;  ///< of one chain of one thread
    Index threadsPerBlock = 1;
    Index fewestBlocks = 1;
    Index mostBlocks = 1;
    std::optional<std::string> caveat;  ///< why the device can do more than this shows
};

/// `owner` is a thread's number, or with the matrix units its block's.
constexpr Index startOfChain(Index owner, Index chain) { return 1 + chain + owner % 8; }

/// The checksum utility kernel writes four words for each stretch of this many bytes. Any one changed word changes
/// them.
inline constexpr Index bytesPerChecksum = 256 << 10;

Layout layoutOfChecksums(Index bytes);

/// `bytes` fill whole quads of words.
void computeChecksums(std::span<const std::byte> bytes, std::byte* sums);

/// What the scan counts in a tensor of floats. It writes such a row for each of its parts, and the rows add up.
struct ScanCounts {
    std::uint32_t finite = 0;
    std::uint32_t nonZero = 0;
    std::uint32_t nonZeroGaps = 0;
    std::uint32_t unused = 0;
};

inline constexpr Index valuesPerScanPart = 64 << 10;  ///< gaps included

Layout layoutOfScan(const Layout& scanned);
void computeScan(const HostTensor& tensor, ScanCounts* parts);

}  // namespace tensordyno
