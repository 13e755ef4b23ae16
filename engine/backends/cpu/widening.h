// Runs a float32 kernel in a step with bfloat16 tensors. The main operator's inputs are widened into the workspace, the
// main operator runs on its own, and the epilogue narrows its values, so each output is rounded once.
#pragma once

#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {

bool needsWidening(const Step& step);

/// The functions that these two are given see only steps that need no widening.
std::vector<Candidate> widenedCandidates(const Step& step, std::vector<Candidate> (*candidatesOf)(const Step&));
Task bindWidened(const Bound& bound, const Candidate& candidate, Task (*bind)(const Bound&, const Candidate&));

}  // namespace tensordyno::cpu
