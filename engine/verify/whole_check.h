// Checking every value of a kernel against the float64 reference, which only small graphs can afford.
#pragma once

#include "engine/compile/device.h"
#include "engine/compile/program.h"
#include "engine/graph/reference.h"

namespace tensordyno {

/// The whole of a step's output, in float64.
HostTensor exactValue(const Graph& graph, const KnownValues& inputs, NodeId node);

/// A step's inputs are the exact outputs of the steps before it, rounded to their types.
struct ExactStep {
    const Graph& graph;
    const Step& step;
    const KnownValues& inputs;
    std::vector<HostTensor> outputs;  ///< none for a compound, whose later parts depend on how a kernel has rounded
};

void forEachExactStep(const Program& program, const std::function<void(const ExactStep&)>& visit);

/// Runs the candidate between guards. What is wrong with it, if anything, continues "the kernel ...".
std::optional<std::string> checkWhole(Device& device, const ExactStep& exact, const Candidate& candidate);

}  // namespace tensordyno
