#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

/// A pass that has been tuned, checked, recorded and replayed once from the starting state.
struct Prepared {
    std::unique_ptr<Executable> executable;
    std::unique_ptr<Pass> pass;
    KnownValues results;     ///< of the checked pass
    Index itemsPerPass = 0;  ///< in the result's unit
};

/// Throws the TestFailure `unsupported`.
void requirePrecision(const DeviceInfo& device, Precision precision);

/// Tunes the program, plans its memory and fills that. Nothing is checked yet but what the tuner tries.
std::unique_ptr<Executable> buildExecutable(const Context& context, Program program, Result& result);

/// Everything that happens before the clock starts. Writes what it learns into the result, and throws TestFailure.
Prepared prepareProgram(const Context& context, Program program, Result& result);
Prepared prepareGraph(const Context& context, const Graph& graph, Result& result);

/// The same for a test's model. Also settles the result's batch and size.
Prepared prepareTest(const Context& context, Test test, Result& result);

/// Runs `work` on a blank result. If it fails, the result gets a status and a reason, and loses its measurement.
Result reportFailures(const Test& test, const std::string& device, const std::function<void(Result&)>& work);

}  // namespace tensordyno
