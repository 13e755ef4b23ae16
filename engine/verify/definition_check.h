// Each step is checked against its own formula, which would never show a fault in how an operator was spelled as steps.
#pragma once

#include "engine/verify/step_check.h"

namespace tensordyno {

/// Holds the step's outputs that end a softmax, a log-softmax or a norm's moments against those operators' definitions,
/// in float64 and from the operator's own input. The norms' other steps are their definitions as they stand.
CheckOutcome checkDefinitions(const Program& program, const Step& step, const KnownValues& inputs,
                              std::span<const HostTensor> outputs);

}  // namespace tensordyno
