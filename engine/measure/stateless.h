// Timing graphs that keep no state, and whose passes may be very short. Both functions throw TestFailure.
#pragma once

#include "engine/measure/prepare.h"

namespace tensordyno {

/// A pass of microseconds is repeated in its recording, or the cost of submitting it would be all that is measured.
enum class Repeats : std::uint8_t { asNeeded, never };

void measurePrepared(const Context& context, const Prepared& prepared, double itemsPerPass, Repeats repeats,
                     const PassRule& rule, Result& result);

/// Tunes and checks it first.
void measureGraph(const Context& context, const Graph& graph, double itemsPerPass, Repeats repeats,
                  const PassRule& rule, Result& result);

}  // namespace tensordyno
