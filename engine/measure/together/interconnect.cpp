#include "engine/measure/together/interconnect.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/analysis/methods.h"
#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/core/microbenchmark.h"
#include "engine/graph/fill.h"
#include "engine/runtime/fit.h"

namespace tensordyno {

void measureLink(const Membership& member, const Test& test, Result& result) {
    const Microbenchmark work = parseMicrobenchmark(test.model);
    result.unit = infoOf(work).unit;
    member.context.report(Phase::planning, 0);
    if (isOneOf<microbenchmark::Network>(work) && (member.plan.launcher == Launcher::none || member.team.size() == 1))
        throw TestFailure(Status::unsupported, "This needs two machines. Name them with --hosts.");
    if (member.team.size() == 1) throw TestFailure(Status::unsupported, "This needs two devices or more.");
    if (const auto* allReduce = std::get_if<microbenchmark::AllReduce>(&work)) {
        measureAllReduce(member, allReduce->floats, test.rule, result);
    } else if (isOneOf<microbenchmark::AllReduceSweep>(work)) {
        sweepAllReduce(member, test.rule, result);
    } else if (isOneOf<microbenchmark::Pairs>(work)) {
        measurePairs(member, result);
    } else {
        measureNetwork(member, result);
    }
    result.worstError = 0;
}

Index commonRoom(const Membership& member, Index wantedBytes, Result& result) {
    constexpr Index copies = 4;
    constexpr Index leastBytes = 4096;
    const Index own =
        std::min(availableBytes(member.context) / copies, member.context.device.limits().largestBufferBytes);
    const Index room = std::clamp(std::ranges::min(member.team.gatherOne(own)), leastBytes, wantedBytes);
    const auto bytes = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(room)));
    if (bytes < wantedBytes)
        result.notes.push_back(fmt::format("{}, the largest transfer was {}.", littleMemoryLead, formatBytes(bytes)));
    return bytes;
}

void keepIfSlower(const std::vector<double>& samplesMs, double itemsPerTransfer, Result& result) {
    if (result.measurement.medianMs >= median(samplesMs)) return;
    result.measurement.samplesMs = samplesMs;
    result.measurement.stopReason = StopReason::iterations;
    summariseSamples(result, itemsPerTransfer);
}

void fillRandomly(std::span<std::byte> bytes, std::uint64_t seed) {
    const std::uint64_t stream = randomBits(seed, 0);
    for (std::size_t done = 0; done < bytes.size(); done += sizeof stream) {
        const std::uint64_t bits = randomBits(stream, done);
        std::memcpy(bytes.data() + done, &bits, std::min(sizeof bits, bytes.size() - done));
    }
}

void requireIntact(std::span<const std::byte> arrived, std::span<const std::byte> expected, std::string_view subject) {
    if (std::memcmp(arrived.data(), expected.data(), arrived.size()) == 0) return;
    throw TestFailure(Status::invalid, fmt::format("{} arrived changed, first at byte {}", subject,
                                                   std::ranges::mismatch(arrived, expected).in1 - arrived.begin()));
}

}  // namespace tensordyno
