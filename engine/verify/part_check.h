// A compound step is checked part by part, each on the values that it really read.
#pragma once

#include "engine/verify/step_check.h"

namespace tensordyno {

struct PartValues {
    const Step& step;
    KnownValues inputs;
    std::vector<HostTensor> outputs;
};

/// A step that is no compound is its own only part. Nothing is copied.
std::vector<PartValues> splitIntoParts(const Step& step, const KnownValues& inputs,
                                       std::span<const HostTensor> outputs);

/// A fault, for the compound, says which part it is in.
std::string inPart(const Step& step, const Step& part, const std::string& fault);

/// StepChecker::check, for a compound.
CheckOutcome checkParts(const Program& program, const Step& compound, const KnownValues& inputs, Inputs kind,
                        std::span<const HostTensor> outputs, std::span<const HostTensor> rival);

}  // namespace tensordyno
