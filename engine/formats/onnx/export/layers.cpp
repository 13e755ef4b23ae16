#include "engine/formats/onnx/export/layers.h"

namespace tensordyno {
namespace {

OnnxAttributes attributesOf(const Window& window) {
    OnnxAttributes attributes{{"kernel_shape", Shape{window.height, window.width}},
                              {"strides", Shape{window.strideY, window.strideX}},
                              {"pads", Shape{window.padTop, window.padLeft, window.padBottom, window.padRight}}};
    if (window.isDilated()) attributes.emplace_back("dilations", Shape{window.dilationY, window.dilationX});
    return attributes;
}

std::string readImage(OnnxBuilder& builder, const Graph& graph, NodeId id) {
    return builder.read(id, imageLayout(graph[id].shape)).name;
}

bool isHeldAsImage(const OnnxBuilder& builder, const Graph& graph, NodeId id) {
    const auto known = builder.tensors().find(id);
    return known == builder.tensors().end() ? isSpatial(graph[id].shape) : known->second.layout.channelsFirst;
}

/// Gemm's two factors, for a convolution that is dense or 1x1.
std::vector<std::string> readMatrices(OnnxBuilder& builder, const Graph& graph, const Node& node,
                                      const std::string& name) {
    const NodeId x = node.inputs[0];
    const Shape& filters = graph[node.inputs[1]].shape;
    const Index depth = elementsOf(filters) / filters[0];
    const std::string rows = isHeldAsImage(builder, graph, x) || isSpatial(filters)
                                 ? builder.add({"Flatten", {readImage(builder, graph, x)}, {name + ".input"}})
                                 : builder.read(x, {{rowsOf(node.shape), depth}}).name;
    return {rows, builder.read(node.inputs[1], {{filters[0], depth}, true}).name};
}

}  // namespace

OnnxTensor exportConvolution(OnnxBuilder& builder, const Graph& graph, const ForwardPass& pass, NodeId id) {
    const Node& node = graph[id];
    const Shape& filters = graph[node.inputs[1]].shape;
    const Index channels = channelsOf(node.shape);
    const std::optional<NodeId> addition = pass.biasAdditionOf(id);
    const std::string name = builder.nameOf(addition.value_or(id));
    const auto withBias = [&](std::vector<std::string> inputs) {
        if (addition) inputs.push_back(builder.read(graph[*addition].inputs[1], {{channels}}).name);
        return inputs;
    };
    const bool projectsRows =
        node.op == Op::conv && node.attributes.window == Window() && !isHeldAsImage(builder, graph, node.inputs[0]);
    if (projectsRows || pass.canBeMatrix(id)) {
        builder.add({"Gemm", withBias(readMatrices(builder, graph, node, name)), {name}, {{"transB", Index{1}}}});
        return {name, {{rowsOf(node.shape), channels}}};
    }
    const bool isDepthwise = node.op == Op::depthwise;
    const OnnxLayout layout =
        isDepthwise ? OnnxLayout{{channels, 1, filters[0], filters[1]}, true} : imageLayout(filters);
    OnnxAttributes attributes = attributesOf(node.attributes.window);
    attributes.emplace_back("group", isDepthwise ? channels : node.attributes.window.groups);
    builder.add({node.op == Op::convDataGradient ? "ConvTranspose" : "Conv",
                 withBias({readImage(builder, graph, node.inputs[0]), builder.read(node.inputs[1], layout).name}),
                 {name},
                 attributes});
    return {name, imageLayout(node.shape)};
}

OnnxTensor exportNormalisation(OnnxBuilder& builder, const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const Node& mean = graph[node.inputs[3]];
    const bool isLayerNorm = mean.op == Op::meanChannels;
    const bool isBatchNorm = !isLayerNorm && mean.shape.size() == 1;
    const OnnxTensor result{builder.nameOf(id), isLayerNorm ? plainLayout(node.shape) : imageLayout(node.shape)};
    const auto perChannel = [&](NodeId input, const char* role) {
        const Shape shape{channelsOf(node.shape)};
        if (graph[input].op != Op::literal) return builder.read(input, {shape}).name;
        return builder.filled((isBatchNorm ? node.scope.layer : result.name) + role, shape,
                              graph[input].attributes.number);
    };
    OnnxNode norm{isLayerNorm ? "LayerNormalization" : "InstanceNormalization",
                  {builder.read(node.inputs[0], result.layout).name, perChannel(node.inputs[1], ".scale"),
                   perChannel(node.inputs[2], ".shift")},
                  {result.name},
                  {{"epsilon", static_cast<float>(node.attributes.number)}}};
    if (isBatchNorm) {
        norm.type = "BatchNormalization";
        for (const char* moment : {".mean", ".variance"})
            norm.inputs.push_back(perChannel(graph.findSource(node.scope.layer + moment).value(), moment));
    }
    if (isBatchNorm && mean.op == Op::meanRows) {
        norm.attributes.emplace_back("training_mode", Index{1});
        norm.outputs = {result.name, result.name + ".running_mean", result.name + ".running_variance"};
    }
    builder.add(std::move(norm));
    return result;
}

OnnxTensor exportPool(OnnxBuilder& builder, const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    return {builder.add({node.op == Op::maxPool ? "MaxPool" : "AveragePool",
                         {readImage(builder, graph, node.inputs[0])},
                         {builder.nameOf(id)},
                         attributesOf(node.attributes.window)}),
            imageLayout(node.shape)};
}

OnnxTensor exportResize(OnnxBuilder& builder, const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const Resampling rule = node.attributes.resampling;
    const OnnxLayout layout = imageLayout(node.shape);
    OnnxAttributes attributes{
        {"mode", rule == Resampling::nearest ? "nearest" : "linear"},
        {"coordinate_transformation_mode", rule == Resampling::alignedBilinear ? "align_corners" : "asymmetric"}};
    if (rule == Resampling::nearest) attributes.emplace_back("nearest_mode", "floor");
    return {builder.add({"Resize",
                         {readImage(builder, graph, node.inputs[0]), "", "", builder.integers(layout.shape)},
                         {builder.nameOf(id)},
                         attributes}),
            layout};
}

}  // namespace tensordyno
