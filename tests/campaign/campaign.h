// The size and the seed of the fault campaign. See docs/developers/reliability.md.
#pragma once

#include <cstdlib>
#include <string>

#include "tests/dice.h"

namespace tensordyno {

inline bool isLongCampaign() {
    const char* length = std::getenv("TENSORDYNO_CAMPAIGN");
    return length != nullptr && std::string(length) == "long";
}

inline Index rounds(Index ifShort, Index ifLong) { return isLongCampaign() ? ifLong : ifShort; }

/// Each round has dice of its own, so that a failure can be looked at alone.
inline Dice diceOfRound(Index round) {
    const char* seed = std::getenv("TENSORDYNO_SEED");
    return Dice((seed == nullptr ? 0 : std::stoll(seed) << 32) + round);
}

}  // namespace tensordyno
