// Ranking one step's candidates by checking and timing them.
#pragma once

#include "engine/compile/program.h"
#include "engine/runtime/context.h"

namespace tensordyno {

/// The outcome of an earlier autotuning round between these candidates, or else nothing.
std::vector<Candidate> knownRanking(const Context& context, const Step& step, const std::vector<Candidate>& candidates);

/// Those that every autotuning round tries.
std::vector<Candidate> firstRound(const std::vector<Candidate>& candidates);

/// Returns the sound candidates, fastest first, and describes the others in `result.rejected`. Throws TestFailure if
/// none is sound. `fraction` is the progress to report meanwhile. `weightBytes` are those of the whole pass, of which
/// the program may be only a proxy.
std::vector<Candidate> autotune(const Context& context, const Program& program, const Step& step,
                                const std::vector<Candidate>& candidates, Index weightBytes, double fraction,
                                Result& result);

}  // namespace tensordyno
