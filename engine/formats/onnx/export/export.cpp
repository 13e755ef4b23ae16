#include "engine/formats/onnx/export/export.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "engine/formats/onnx/export/layers.h"
#include "engine/formats/onnx/export/views.h"

namespace tensordyno {
namespace {

class Translator {
public:
    Translator(OnnxBuilder& builder, const Graph& graph) : builder_(builder), graph_(graph), pass_(graph) {}

    void run() {
        for (const NodeId id : pass_.computedNodes()) {
            builder_.setCounted(graph_[id].scope.counted);
            if (!pass_.biasAdditionOf(id)) builder_.define(id, translate(id));
        }
    }

private:
    OnnxTensor translate(NodeId id) {
        const Node& node = graph_[id];
        switch (node.op) {
            case Op::conv:
            case Op::convDataGradient:
            case Op::depthwise: return exportConvolution(builder_, graph_, pass_, id);
            case Op::batchNorm: return exportNormalisation(builder_, graph_, id);
            case Op::maxPool:
            case Op::averagePool: return exportPool(builder_, graph_, id);
            case Op::resize: return exportResize(builder_, graph_, id);
            case Op::view: return exportView(builder_, graph_, id);
            case Op::matmul: return matmul(id);
            case Op::gather: return gather(id);
            case Op::concat: return concat(id);
            case Op::stack: return onPlainInputs(id, "Concat", {{"axis", Index{0}}});
            case Op::softmax: return onPlainInputs(id, "Softmax", {{"axis", lastAxisOf(id)}});
            case Op::argmax: return onPlainInputs(id, "ArgMax", {{"axis", lastAxisOf(id)}});
            case Op::meanRows: return globalMean(id);
            case Op::sumRows:
            case Op::sumChannels: return sum(id);
            case Op::add:
                return pass_.biasAdditionOf(node.inputs[0]) == id
                           ? exportConvolution(builder_, graph_, pass_, node.inputs[0])
                           : elementwise(id, "Add");
            case Op::subtract: return elementwise(id, "Sub");
            case Op::multiply: return elementwise(id, "Mul");
            case Op::divide: return elementwise(id, "Div");
            case Op::exp: return elementwise(id, "Exp");
            case Op::tanh: return elementwise(id, "Tanh");
            case Op::sigmoid: return elementwise(id, "Sigmoid");
            case Op::erf: return elementwise(id, "Erf");
            case Op::rsqrt: return reciprocalRoot(id);
            case Op::clamp: return clamp(id);
            case Op::leakyRelu:
                return elementwise(id, "LeakyRelu", {}, {{"alpha", static_cast<float>(node.attributes.number)}});
            case Op::broadcast: return elementwise(id, "Expand", {builder_.integers(layoutFor(id, id).shape)});
            case Op::stopGradient: return builder_.read(node.inputs[0], layoutFor(id, id));
            default: throw std::logic_error(fmt::format("{} has no ONNX form", nameOf(node.op)));
        }
    }

    /// An operator that suits either layout keeps that of its first operand that has one already.
    bool worksOnImages(NodeId id) const {
        for (const NodeId input : graph_[id].inputs) {
            if (pass_.isComputed(input) && graph_[input].shape.size() == 4)
                return builder_.tensors().at(input).layout.channelsFirst;
        }
        return isSpatial(graph_[id].shape);
    }

    /// For such an operator's result, or for one of its operands.
    OnnxLayout layoutFor(NodeId id, NodeId tensor) const {
        const Shape& shape = graph_[tensor].shape;
        return worksOnImages(id) && shape != Shape{1} ? imageLayout(shape) : plainLayout(shape, graph_[id].shape);
    }

    Index lastAxisOf(NodeId id) const { return std::ssize(plainLayout(graph_[id].shape).shape) - 1; }

    std::vector<std::string> readOperands(NodeId id) {
        std::vector<std::string> names;
        for (const NodeId input : graph_[id].inputs) {
            const Node& operand = graph_[input];
            const char* role = names.empty() ? ".first" : graph_[id].op == Op::multiply ? ".factor" : ".operand";
            names.push_back(operand.op == Op::literal
                                ? builder_.filled(builder_.nameOf(id) + role, {}, operand.attributes.number)
                                : builder_.read(input, layoutFor(id, input)).name);
        }
        return names;
    }

    OnnxTensor emit(NodeId id, const char* type, std::vector<std::string> inputs, OnnxLayout layout,
                    OnnxAttributes attributes = {}) {
        return {builder_.add({type, std::move(inputs), {builder_.nameOf(id)}, std::move(attributes)}),
                std::move(layout)};
    }

    OnnxTensor elementwise(NodeId id, const char* type, const std::vector<std::string>& constants = {},
                           OnnxAttributes attributes = {}) {
        std::vector<std::string> inputs = readOperands(id);
        inputs.insert(inputs.end(), constants.begin(), constants.end());
        return emit(id, type, inputs, layoutFor(id, id), std::move(attributes));
    }

    OnnxTensor concat(NodeId id) {
        return elementwise(id, "Concat", {}, {{"axis", worksOnImages(id) ? 1 : lastAxisOf(id)}});
    }

    OnnxTensor clamp(NodeId id) {
        const Attributes& bounds = graph_[id].attributes;
        if (bounds.low == 0 && std::isinf(bounds.high)) return elementwise(id, "Relu");
        const std::string name = builder_.nameOf(id);
        return elementwise(
            id, "Clip",
            {builder_.filled(name + ".min", {}, bounds.low), builder_.filled(name + ".max", {}, bounds.high)});
    }

    OnnxTensor reciprocalRoot(NodeId id) {
        const std::string name = builder_.nameOf(id);
        const std::string root = builder_.add({"Sqrt", readOperands(id), {name + ".root"}});
        return emit(id, "Div", {builder_.filled(name + ".one", {}, 1), root}, layoutFor(id, id));
    }

    OnnxTensor onPlainInputs(NodeId id, const char* type, OnnxAttributes attributes) {
        const Node& node = graph_[id];
        std::vector<std::string> inputs;
        bool isInteger = node.op == Op::argmax;
        for (const NodeId input : node.inputs) {
            const OnnxTensor x = builder_.read(input, plainLayout(graph_[input].shape));
            inputs.push_back(x.name);
            isInteger = isInteger || x.isInteger;
        }
        OnnxTensor result = emit(id, type, inputs, plainLayout(node.shape), std::move(attributes));
        result.isInteger = isInteger;
        return result;
    }

    OnnxTensor globalMean(NodeId id) {
        const NodeId x = graph_[id].inputs[0];
        return emit(id, "GlobalAveragePool", {builder_.read(x, imageLayout(graph_[x].shape)).name},
                    imageLayout(graph_[id].shape));
    }

    OnnxTensor sum(NodeId id) {
        const Node& node = graph_[id];
        const Index terms = elementsOf(graph_[node.inputs[0]].shape) / elementsOf(node.shape);
        const Shape groups{rowsOf(node.shape), terms, channelsOf(node.shape)};
        return emit(id, "ReduceSum", {builder_.read(node.inputs[0], {groups}).name, builder_.integers({1})},
                    {{groups[0], 1, groups[2]}});
    }

    OnnxTensor matmul(NodeId id) {
        const Node& node = graph_[id];
        const auto factor = [&](std::size_t slot, Transposed which) {
            const Shape& shape = graph_[node.inputs[slot]].shape;
            const OnnxTensor x = builder_.read(node.inputs[slot], {shape});
            Shape order(shape.size());
            std::iota(order.begin(), order.end(), 0);
            if (node.attributes.transposed == which) std::swap(order.back(), order[order.size() - 2]);
            return builder_.transposed(x, order).name;
        };
        return emit(id, "MatMul", {factor(0, Transposed::first), factor(1, Transposed::second)}, {node.shape});
    }

    OnnxTensor gather(NodeId id) {
        const Node& node = graph_[id];
        const Shape& table = graph_[node.inputs[0]].shape;
        OnnxTensor numbers = builder_.readInOwnOrder(node.inputs[1]);
        if (!numbers.isInteger) {
            constexpr Index int64Type = 7;
            numbers.name =
                builder_.add({"Cast", {numbers.name}, {builder_.nameOf(id) + ".numbers"}, {{"to", int64Type}}});
        }
        Shape shape = numbers.layout.shape;
        shape.push_back(channelsOf(table));
        return emit(id, "Gather",
                    {builder_.read(node.inputs[0], {{rowsOf(table), channelsOf(table)}}).name, numbers.name}, {shape});
    }

    OnnxBuilder& builder_;
    const Graph& graph_;
    ForwardPass pass_;
};

}  // namespace

OnnxBuilder exportOnnx(const Graph& graph) {
    OnnxBuilder builder(graph);
    Translator(builder, graph).run();
    for (const Output& output : graph.outputs) {
        if (output.role == Role::prediction) builder.addOutput(output.node);
    }
    return builder;
}

}  // namespace tensordyno
