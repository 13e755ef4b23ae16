// The tests of the links within a team. What arrives is checked after every round, outside the clock.
#pragma once

#include "engine/measure/together/together.h"

namespace tensordyno {

void measureLink(const Membership& member, const Test& test, Result& result);

// These have files of their own.
void measureAllReduce(const Membership& member, Index floats, const PassRule& rule, Result& result);
void sweepAllReduce(const Membership& member, const PassRule& rule, Result& result);
void measurePairs(const Membership& member, Result& result);
void measureNetwork(const Membership& member, Result& result);

/// The largest power of two up to `wantedBytes` of which every member has room for several copies.
Index commonRoom(const Membership& member, Index wantedBytes, Result& result);

/// For a member whose figure is its worst link's: keeps these times of one transfer if they are slower than the
/// result's.
void keepIfSlower(const std::vector<double>& samplesMs, double itemsPerTransfer, Result& result);

void fillRandomly(std::span<std::byte> bytes, std::uint64_t seed);

/// Throws the TestFailure `invalid`. `subject` continues with "arrived changed".
void requireIntact(std::span<const std::byte> arrived, std::span<const std::byte> expected, std::string_view subject);

}  // namespace tensordyno
