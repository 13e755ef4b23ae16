// A linear layer of many rows can decode its weights into the workspace, and is then a fully connected one.
#pragma once

#include <functional>

#include "engine/kernels/portable.h"

namespace tensordyno::kernels {

/// What `candidatesOf` offers for that fully connected layer, if the step suits one.
std::vector<Candidate> onDecodedWeights(const Step& step,
                                        const std::function<std::vector<Candidate>(const Step&)>& candidatesOf);

/// The decoding, and what is left to do after it.
struct DecodedLinear {
    Dispatch decoding;
    Step step;
    Candidate candidate;
    Addresses addresses;
};

DecodedLinear decodeWeights(const Step& step, Candidate candidate, const Target& target, Addresses addresses);

}  // namespace tensordyno::kernels
