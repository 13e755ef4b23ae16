// What the importers' fuzzers share.
#pragma once

#include <algorithm>

#include "engine/compile/program.h"
#include "engine/formats/model_file.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"
#include "engine/kernels/portable.h"
#include "tests/dice.h"

namespace tensordyno::testing {

/// Whether `build` gives a model. If so, it is compiled, and run by the reference unless it is large. Only a refusal
/// by `build` is caught.
inline bool isAcceptedAndRuns(const std::function<void(Model&)>& build) {
    Model model;
    model.graph.limits = limitsOfFiles;
    model.graph.limits.nodes = 3000;  // to keep the rounds short
    try {
        build(model);
        countPasses(model.graph);
    } catch (const std::invalid_argument&) {
        return false;
    }
    const std::vector<bool> constant = constantNodes(model.graph);
    if (std::ranges::all_of(model.graph.outputs, [&](const Output& output) { return constant[output.node]; }))
        return false;
    model.graph.limits = limitsOfFiles;
    compileProgram(model.graph, Precision::fp32, kernels::compileOptions());
    const Graph lowered = lower(model.graph);
    double work = 0;
    for (NodeId id = 0; id < lowered.size(); ++id) {
        const Node& node = lowered[id];
        work += static_cast<double>(elementsOf(node.shape)) * static_cast<double>(node.attributes.window.taps()) +
                static_cast<double>(lowered.macs(id));
    }
    if (work < 1e6) evaluateGraph(lowered);
    return true;
}

}  // namespace tensordyno::testing
