// Work that a faulty driver may not survive. The tuning cache and the worker are told of it beforehand, so that the
// next runner can do without whatever ended this one.
#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

/// "convolution in fp16: the kernel 'NAME'": the same for all steps that compile to about the same code.
std::string nameKernel(const Step& step, const Candidate& candidate);

/// For a result's `rejected`.
std::string describeFatal(const std::string& kernel);

/// The progress to report meanwhile, and how long the work may well take.
struct Moment {
    Phase phase = Phase::tuning;
    double fraction = 0;
    double seconds = 0;
};

void attempt(const Context& context, const std::string& kernel, const Moment& moment,
             const std::function<void()>& work);

/// Device::anticipate, unless runners have died of that. Then each kernel is compiled as it is tried, which shows the
/// culprit.
void compileSideBySide(const Context& context, std::span<const Launch> launches, double fraction);

/// Drops the candidates that runners have died of, and names each once in `result.rejected`. Throws TestFailure if none
/// is left.
void dropFatalKernels(const Context& context, const Step& step, std::vector<Candidate>& candidates, Result& result);

}  // namespace tensordyno
