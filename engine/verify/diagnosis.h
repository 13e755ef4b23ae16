// Finding out whether a training step went wrong, and where.
#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

struct Finding {
    std::optional<std::string> layer;
    std::string text;  ///< a clause
};

/// The weights, the optimizer's memory and the running statistics as they are on the device now, by node.
KnownValues downloadState(const Executable& executable);

void uploadValues(const Executable& executable, const KnownValues& values);

/// Looks at what the pass that has just run left behind, in the order of computation: a NaN or an infinity, predictions
/// that ignore the input, a gradient of zero, or weights that did not move. `before` and `after` are its states.
std::optional<Finding> findSymptom(const Executable& executable, const KnownValues& before, const KnownValues& after);

/// Runs that pass again from the state `before`, kernel by kernel, and checks each against the reference. Finds the
/// first kernel that is wrong, or the first layer whose output has stopped depending on its input.
std::optional<Finding> findCause(const Context& context, const Executable& executable, const KnownValues& before);

}  // namespace tensordyno
