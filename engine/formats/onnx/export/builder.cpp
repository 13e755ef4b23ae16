#include "engine/formats/onnx/export/builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/graph/evaluation.h"
#include "engine/graph/reference.h"

namespace tensordyno {
namespace {

Shape withFourAxes(Shape shape) {
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    return shape;
}

Index positionsOf(const Shape& shape) { return rowsOf(shape) / (shape.size() == 4 ? shape[0] : 1); }

template <class Element>
std::string asText(std::span<const Element> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// What follows the layer's name for an input that the pass itself would compute.
std::string_view suffixOf(Op op) {
    if (op == Op::dropoutMask) return ".mask";
    return op == Op::noise ? ".draw" : ".constant";
}

}  // namespace

OnnxLayout imageLayout(const Shape& shape) {
    const Shape full = withFourAxes(shape);
    return {{full[0], full[3], full[1], full[2]}, true};
}

OnnxLayout plainLayout(const Shape& shape, const Shape& whole) {
    if (whole.size() != 4 || shape.size() == 1) return {shape};
    Shape kept = withFourAxes(shape);
    for (const std::ptrdiff_t axis : {2, 1}) {
        if (whole[axis] == 1) kept.erase(kept.begin() + axis);
    }
    return {kept};
}

HostTensor arrange(const HostTensor& value, const OnnxLayout& layout) {
    const Shape& shape = value.layout().shape;
    const Index channels = channelsOf(shape);
    const Index positions = layout.channelsFirst ? positionsOf(shape) : 1;
    HostTensor result(Layout::dense(widenedForExport(value.layout().type), layout.shape));
    forEachSegment(shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        const double* values = value.read(segment, scratch.data());
        const Index first =
            (segment.row / positions * channels + segment.channel) * positions + segment.row % positions;
        const Index together = positions == 1 ? segment.count : 1;
        for (Index i = 0; i < segment.count; i += together)
            result.write({0, first + i * positions, together}, values + i);
    });
    return result;
}

std::string OnnxBuilder::nameOf(NodeId id) const {
    for (const Output& output : graph_.outputs) {
        if (output.role == Role::prediction && output.node == id) return output.name;
    }
    return fmt::format("{}.{}", graph_[id].scope.layer, id);
}

void OnnxBuilder::addOutput(NodeId id) {
    const Shape& shape = graph_[id].shape;
    const bool isImage = isSpatial(shape) || tensors_.at(id).layout.channelsFirst;
    OnnxTensor output = read(id, isImage ? imageLayout(shape) : plainLayout(shape));
    const std::string name = nameOf(id);
    // The output's name goes to the end of its conversions, if there are any.
    const auto trade = [&](std::string& each) {
        if (each == name || each == output.name) each = each == name ? output.name : name;
    };
    for (OnnxNode& node : file_.nodes) {
        std::ranges::for_each(node.inputs, trade);
        std::ranges::for_each(node.outputs, trade);
    }
    output.name = name;
    file_.outputs.push_back(tensors_[id] = output);
}

OnnxTensor OnnxBuilder::declare(NodeId id, const OnnxLayout& layout) {
    const Node& node = graph_[id];
    const OnnxTensor tensor{
        node.name.empty() ? unusedName(node.scope.layer + std::string(suffixOf(node.op))) : node.name,
        node.shape.size() == 1 ? OnnxLayout{node.shape} : layout, node.fill.below > 0};
    if (node.op == Op::parameter || node.op == Op::state || node.op == Op::literal) {
        const auto bytes = [&graph = graph_, id, tensor] {
            const Layout own = Layout::dense(DataType::float32, graph[id].shape);
            const HostTensor values = arrange(startingValue(graph, id, own), tensor.layout);
            return asText(values.bytes());
        };
        file_.initializers.push_back({tensor, bytes, node.op == Op::parameter});
    } else {
        file_.inputs.push_back(tensor);
        inputs_.push_back(id);
    }
    return tensors_[id] = tensor;
}

OnnxTensor OnnxBuilder::reordered(NodeId id, bool channelsFirst) {
    const Shape& shape = graph_[id].shape;
    OnnxTensor x = tensors_.at(id);
    if (x.layout.channelsFirst != channelsFirst && positionsOf(shape) > 1 && channelsOf(shape) > 1) {
        x = channelsFirst ? transposed(reshaped(x, withFourAxes(shape)), {0, 3, 1, 2})
                          : transposed(reshaped(x, imageLayout(shape).shape), {0, 2, 3, 1});
    }
    x.layout.channelsFirst = channelsFirst;
    return x;
}

OnnxTensor OnnxBuilder::read(NodeId id, const OnnxLayout& layout) {
    if (!tensors_.contains(id)) declare(id, layout);
    return reshaped(reordered(id, layout.channelsFirst), layout.shape);
}

OnnxTensor OnnxBuilder::readInOwnOrder(NodeId id) {
    if (!tensors_.contains(id)) declare(id, plainLayout(graph_[id].shape));
    return reordered(id, false);
}

std::string OnnxBuilder::add(OnnxNode node) {
    node.isCounted = counts_;
    return file_.nodes.emplace_back(std::move(node)).outputs.front();
}

OnnxTensor OnnxBuilder::reshaped(const OnnxTensor& x, const Shape& shape) {
    return x.layout.shape == shape ? x : rearranged("Reshape", x, {shape}, shape);
}

OnnxTensor OnnxBuilder::transposed(const OnnxTensor& x, const Shape& order) {
    if (std::ranges::is_sorted(order)) return x;
    Shape shape = order;
    for (Index& axis : shape) axis = x.layout.shape.at(axis);
    return rearranged("Transpose", x, {}, shape, {{"perm", order}});
}

OnnxTensor OnnxBuilder::rearranged(const std::string& type, const OnnxTensor& x, const std::vector<Shape>& lists,
                                   Shape shape, OnnxAttributes attributes) {
    std::vector inputs{x.name};
    for (const Shape& list : lists) inputs.push_back(integers(list));
    std::vector key = inputs;
    key.push_back(type);
    std::string& name = rearrangements_[{key, attributes}];
    if (name.empty()) name = add({type, inputs, {unusedName(type + "_")}, std::move(attributes)});
    return {name, {std::move(shape), x.layout.channelsFirst}, x.isInteger};
}

std::string OnnxBuilder::filled(const std::string& name, const Shape& shape, double value) {
    const auto bytes = [=] { return asText<float>(std::vector(elementsOf(shape), static_cast<float>(value))); };
    file_.initializers.push_back({{name, {shape}}, bytes});
    return name;
}

std::string OnnxBuilder::integers(const Shape& values) {
    std::string name = fmt::format("integers_{}", fmt::join(values, "_"));
    if (lists_.insert(values).second)
        file_.initializers.push_back({{name, {{std::ssize(values)}}, true}, [=] { return asText<Index>(values); }});
    return name;
}

std::string OnnxBuilder::unusedName(const std::string& stem) {
    const int use = ++stems_[stem];
    return use == 1 ? stem : stem + std::to_string(use);
}

}  // namespace tensordyno
