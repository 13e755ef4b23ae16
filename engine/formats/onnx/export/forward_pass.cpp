#include "engine/formats/onnx/export/forward_pass.h"

#include <algorithm>
#include <ranges>

namespace tensordyno {

ForwardPass::ForwardPass(const Graph& graph)
    : graph_(graph),
      trains_(std::ranges::count(graph.outputs, Role::loss, &Output::role) > 0),
      canBeMatrix_(graph.size()) {
    for (const Output& output : graph.outputs) {
        if (output.role == Role::prediction) readers_.try_emplace(output.node);
    }
    for (NodeId id = graph.size(); id-- > 0;) {
        if (!readers_.contains(id)) continue;
        const Op op = graph[id].op;
        const bool takesMatrix =
            op == Op::conv ? graph.geometry(id).isDense() : kindOf(op) == OpKind::pointwise || op == Op::softmax;
        canBeMatrix_[id] =
            takesMatrix && std::ranges::all_of(readers_[id], [&](NodeId reader) { return canBeMatrix_[reader]; });
        for (const NodeId input : inputsOf(id)) readers_[input].push_back(id);
    }
}

std::vector<NodeId> ForwardPass::computedNodes() const {
    std::vector<NodeId> nodes;
    for (const NodeId id : std::views::keys(readers_)) {
        if (isComputed(id)) nodes.push_back(id);
    }
    return nodes;
}

// ONNX cannot stop a gradient, but none flows into an input.
bool ForwardPass::isComputed(NodeId id) const {
    const Op op = graph_[id].op;
    return kindOf(op) != OpKind::source && op != Op::dropoutMask && op != Op::noise &&
           (op != Op::stopGradient || !trains_);
}

// ONNX's normalisations find their own moments.
std::span<const NodeId> ForwardPass::inputsOf(NodeId id) const {
    if (!isComputed(id)) return {};
    const Node& node = graph_[id];
    const bool findsMoments = node.op == Op::batchNorm && isComputed(node.inputs[3]);
    return std::span(node.inputs).first(findsMoments ? 3 : node.inputs.size());
}

std::optional<NodeId> ForwardPass::biasAdditionOf(NodeId id) const {
    const Op op = graph_[id].op;
    const std::vector<NodeId>& readers = readers_.at(id);
    if ((op != Op::conv && op != Op::depthwise && op != Op::convDataGradient) || readers.size() != 1)
        return std::nullopt;
    const Node& reader = graph_[readers[0]];
    const Node& bias = graph_[reader.inputs.back()];
    const bool isBias = reader.op == Op::add && bias.op != Op::literal && bias.shape == Shape{graph_[id].shape.back()};
    return isBias ? std::optional(readers[0]) : std::nullopt;
}

}  // namespace tensordyno
