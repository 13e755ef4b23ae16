// Running the microbenchmarks of engine/core/microbenchmark.h. All throw TestFailure.
#pragma once

#include "engine/core/microbenchmark.h"
#include "engine/runtime/context.h"

namespace tensordyno {

void measureMicrobenchmark(const Context& context, const Test& test, Result& result);

/// A pass of microseconds is repeated in its recording, or the cost of submitting it would be all that is measured.
enum class Repeats : std::uint8_t { asNeeded, never };

/// Tunes, checks and times a graph that keeps no state.
void measureGraph(const Context& context, const Graph& graph, double itemsPerPass, Repeats repeats,
                  const PassRule& rule, Result& result);

// These have files of their own.
void measureTransfers(const Context& context, const microbenchmark::Transfer& transfer, const PassRule& rule,
                      Result& result);
void burnIn(const Context& context, const Test& test, Result& result);

}  // namespace tensordyno
