// Verification of whole passes. Each function throws a TestFailure that names the layer.
#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

/// Runs one pass step by step. Each distinct step is checked against the reference in full, and the others on a few
/// samples; every output is scanned. Of a routine's repeats, that goes for the first and the last. Notes each step's
/// time in the executable, and the worst error in the result. A model that cannot be checked is `unsupported`.
void runCheckedPass(const Context& context, Executable& executable, Result& result);

/// The same for one run of one routine. With `isRepeat`, each of its steps has been checked in full before.
void runCheckedRoutine(const Context& context, Executable& executable, std::size_t routine, bool isRepeat,
                       Result& result);

/// The graph's outputs as they are on the device now, by node.
KnownValues downloadResults(const Executable& executable);

/// Those that are expected: to the last bit, if all the kernels repeat exactly. `when` says which pass this was, for
/// the message.
void requireSameResults(const Executable& executable, const KnownValues& expected, std::string_view when);

/// The results and the state are finite, and the predictions of a built-in model are not constant.
void requireHealthyResults(const Executable& executable, std::string_view when);

/// After training has left a NaN or an infinity: trains again from the start, and checks the first pass that does so.
/// That throws `unsupported` if the model itself diverges, and `invalid` for a wrong kernel. Otherwise it returns.
void checkPassThatOverflows(const Context& context, Executable& executable, Pass& pass, int mostPasses);

/// Every parameter whose gradient is large enough to change it has changed; in a built-in model, at least one.
void requireMovedWeights(const Executable& executable, Optimizer optimizer);

}  // namespace tensordyno
