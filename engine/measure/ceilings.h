// What a device can do at best, for a result to be held against.
#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

/// The fastest of the device's instructions that could serve this precision, briefly timed. Absent if it is known to
/// have a faster one. Throws TestFailure.
std::optional<double> peakFlopsPerSecond(const Context& context, Precision precision);

/// Gives a result that counts FLOPs its peak, and one with a profile or a count of bytes the memory's too. If that
/// fails, it gets a note. A peak that the result itself outran is measured once more, and else left out.
void addCeilings(const Context& context, Result& result);

}  // namespace tensordyno
