#include "engine/formats/onnx/folding.h"

#include <algorithm>

#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"

namespace tensordyno::onnx_import {
namespace {

// Arithmetic on an initializer with so few values is taken for that on sizes and scales, and not on weights.
constexpr Index longestSetting = 8;

double costOf(const Graph& graph) {
    double cost = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Index taps = kindOf(graph[id].op) == OpKind::window ? graph[id].attributes.window.taps() : 1;
        cost += static_cast<double>(elementsOf(graph[id].shape)) * static_cast<double>(taps) +
                static_cast<double>(graph.macs(id));
    }
    return cost;
}

/// Sources are otherwise rounded to float32, which cannot hold every size.
KnownValues exactSources(const Graph& graph) {
    KnownValues values;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!graph[id].fill.given) continue;
        HostTensor& tensor = values.emplace(id, Layout::dense(DataType::float64, graph[id].shape)).first->second;
        forEachSegment(graph[id].shape, [&](const Segment& segment) {
            std::array<double, longestSegment> own{};
            for (Index i = 0; i < segment.count; ++i) own[i] = graph[id].fill.given(segment.row, segment.channel + i);
            tensor.write(segment, own.data());
        });
    }
    return values;
}

void evaluate(const Graph& graph, const std::vector<Array*>& arrays) {
    const Graph lowered = lower(graph);
    const KnownValues results = evaluateGraph(lowered, exactSources(lowered));
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        const HostTensor& tensor = results.at(lowered.outputs[index].node);
        const auto* first = reinterpret_cast<const double*>(tensor.bytes().data());
        const Shape& shape = tensor.layout().shape;
        Array& array = *arrays[index];
        std::vector<double> values(first, first + elementsOf(shape));
        // As the file's own arithmetic would: a later cast to an integer may hang on the last bit.
        for (double& value : values) value = array.element == Element::float32 ? static_cast<float>(value) : value;
        array.known = listed(array.graph(), shape, {}, std::move(values)).known;
    }
}

}  // namespace

std::optional<Arrays> Folder::fold(const Call& call, const Converter& convert) {
    Graph scratch;
    scratch.limits = call.graph.limits;
    scratch.maskedOut = call.graph.maskedOut;
    Findings unused;
    Call own{call.node, call.inputs, scratch, call.opset, Mode::inference, unused};
    bool readsWeights = false;
    for (std::optional<Array>& input : own.inputs) {
        if (!input) continue;
        if (!input->known || (input->weight && elementsOf(input->weight->shape) > longestSetting)) return std::nullopt;
        readsWeights = readsWeights || input->weight;
        input->weight.reset();
        input->value = {&scratch};
    }
    Arrays outputs = convert(own);
    std::vector<Array*> computed;
    for (Array& output : outputs) {
        if (output.known) continue;
        computed.push_back(&output);
        scratch.outputs.push_back({.node = output.value.id});
    }
    const double cost = costOf(scratch);
    if (cost > budget_ || (readsWeights && computed.empty())) return std::nullopt;
    budget_ -= cost;
    if (!computed.empty()) evaluate(scratch, computed);
    for (Array& output : outputs) output.value = {&call.graph};
    return outputs;
}

}  // namespace tensordyno::onnx_import
