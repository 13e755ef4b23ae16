#pragma once

#include "app/cli/arguments.h"
#include "engine/core/run.h"

namespace tensordyno {

struct ChosenRuns {
    std::vector<RunRecord> runs;
    ComparisonChoices choices;
};

/// The runs that the operands or --saved name, and the choices of that comparison as the other options change them.
ChosenRuns chosenRuns(const Invocation& invocation);

}  // namespace tensordyno
