#include "engine/formats/onnx/control_flow.h"

#include <algorithm>

namespace tensordyno::onnx_import {
namespace {

bool holds(const Array& condition) {
    require(condition.known != nullptr, "it is supported only with a condition that follows from shapes and constants");
    return scalarOf(condition) != 0;
}

const FileGraph& graphOf(const Call& call, const std::string& name) {
    require(call.attribute(name).graph != nullptr, "its branch or body is no graph");
    return *call.attribute(name).graph;
}

/// Keras converters write recurrent layers so. A body takes the turn's number, the condition and what is carried from
/// turn to turn. It gives the last two, and then what is collected over all turns.
Arrays unrolled(const Call& call, const RunGraph& run) {
    const FileGraph& body = graphOf(call, "body");
    Arrays carried{call.has(1) ? call[1] : filled(call.graph, {}, Element::boolean, 1)};
    for (std::size_t slot = 2; slot < call.inputs.size(); ++slot) carried.push_back(call[slot]);
    require(body.outputs.size() >= carried.size(), "its body has too few outputs");
    std::vector<Arrays> collected(body.outputs.size() - carried.size());
    const double turns = call.has(0) ? scalarOf(call[0]) : unbounded;
    for (Index turn = 0; static_cast<double>(turn) < turns && (!call.has(1) || holds(carried[0])); ++turn) {
        carried.insert(carried.begin(), filled(call.graph, {}, Element::int64, static_cast<double>(turn)));
        carried = run(body, carried);
        for (std::size_t left = collected.size(); left-- > 0; carried.pop_back())
            collected[left].push_back(withRank(carried.back(), carried.back().rank() + 1));
    }
    Arrays outputs(carried.begin() + 1, carried.end());
    for (const Arrays& parts : collected) {
        require(!parts.empty(), "it takes no turn");
        outputs.push_back(joined(parts, 0));
    }
    return outputs;
}

}  // namespace

bool isControlFlow(const FileNode& node) { return std::ranges::count(controlFlowOperators, node.type) > 0; }

Arrays followControlFlow(const Call& call, const RunGraph& run) {
    if (call.node.type == "Loop") return unrolled(call, run);
    return run(graphOf(call, holds(call[0]) ? "then_branch" : "else_branch"), {});
}

}  // namespace tensordyno::onnx_import
