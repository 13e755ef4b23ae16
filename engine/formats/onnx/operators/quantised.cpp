// The operators of quantised files. Each is a standard one between dequantised inputs and a quantised output, and
// level_products.h then finds the products of levels.
#include "engine/formats/onnx/levels.h"

namespace tensordyno::onnx_import {
namespace {

/// Where a node has a tensor's levels, its scale and its zero.
struct Slots {
    std::size_t levels = 0;
    std::size_t scale = levels + 1;
    std::size_t zero = levels + 2;
};

constexpr std::size_t none = SIZE_MAX;

Array zeroAt(const Call& call, std::size_t slot, Element element) {
    require(!call.has(slot) || !isReal(call[slot].element), "its zero point is a float, and no level");
    return call.has(slot) ? call[slot] : filled(call.graph, {}, element, 0);
}

/// A list of scales runs along the axis.
Array realAt(const Call& call, const Slots& slots, Index axis = -1) {
    const Array& x = call[slots.levels];
    const Array scale = slots.scale == none ? call.scalar(1) : call[slots.scale];
    return dequantised(x, gridOf(x, scale, zeroAt(call, slots.zero, x.element), axis));
}

/// The output's zero follows its scale.
Array levelsAt(const Call& call, std::size_t scale, const Array& y, Element element) {
    return quantised(y, gridOf(y, call[scale], zeroAt(call, scale + 1, element), -1));
}

Grid gridOfNode(const Call& call, Element element) {
    return gridOf(call[0], call[1], zeroAt(call, 2, element), call.integer("axis", 1), call.integer("block_size", 0));
}

Array quantize(const Call& call) {
    const Index stated = call.integer("output_dtype", 0);
    return quantised(call[0],
                     gridOfNode(call, stated == 0 ? Element::uint8 : requireKnown(static_cast<Element>(stated))));
}

Array dequantize(const Call& call) {
    const Index stated = call.integer("output_dtype", 0);
    const Array values = dequantised(call[0], gridOfNode(call, call[0].element));
    return stated == 0 ? values : as(requireKnown(static_cast<Element>(stated)), values);
}

Arrays quantizeDynamically(const Call& call) {
    const Grid grid = gridSpanning(call[0]);
    return {quantised(call[0], grid), grid.scale, grid.zero};
}

/// A bias of integers has the product of its layer's two scales.
std::optional<Array> biasAt(const Call& call, std::size_t slot, std::size_t firstScale, std::size_t secondScale) {
    if (!call.has(slot)) return std::nullopt;
    const Array& bias = call[slot];
    Array scales = reshaped(call[secondScale], {call[secondScale].count()});
    scales.weight.reset();
    return dequantised(bias, gridOf(bias, scales, zeroAt(call, none, bias.element), -1)) *
           reshaped(call[firstScale], {});
}

Array linearConv(const Call& call) {
    const Array y =
        standard(call, "Conv", {realAt(call, {0}), realAt(call, {3}, 0), biasAt(call, 8, 1, 4)}, call.node.attributes);
    return levelsAt(call, 6, y, call[0].element);
}

Array linearGemm(const Call& call) {
    const Array sums = standard(call, "Gemm", {realAt(call, {0}), realAt(call, {3}, call.flag("transB") ? 0 : 1)},
                                call.node.attributes);
    const std::optional<Array> bias = biasAt(call, 6, 1, 4);
    const Array y = bias ? sums + *bias * call.real("alpha", 1) : sums;
    return call.has(7) ? levelsAt(call, 7, y, call[0].element) : y;
}

Array integerConv(const Call& call) {
    const Inputs factors{realAt(call, {0, none, 2}), realAt(call, {1, none, 3}, 0)};
    return as(Element::int32, standard(call, "Conv", factors, call.node.attributes));
}

Array productAt(const Call& call, const Slots& first, const Slots& second) {
    return product(realAt(call, first, -2), realAt(call, second));
}

Array dynamicMatMul(const Call& call) {
    return plusInput(product(roundedDynamically(call[0]), realAt(call, {1})), call, 4);
}

/// A standard operator on one tensor.
Converter unary(const std::string& type) {
    return single([=](const Call& call) {
        const Array x = realAt(call, {0});
        const bool isLast = call.flag("channels_last");
        Call older = call;
        older.opset = call.integer("opset", call.opset);
        const Array y = standard(older, type, {isLast ? moved(x, x.axis(-1), x.axis(1)) : x}, call.node.attributes);
        return levelsAt(call, 3, isLast ? moved(y, 1, y.axis(-1)) : y, call[0].element);
    });
}

Converter binary(const std::string& type) {
    return single([=](const Call& call) {
        return levelsAt(call, 6, standard(call, type, {realAt(call, {0}), realAt(call, {3})}), call[0].element);
    });
}

Array linearConcat(const Call& call) {
    Inputs parts;
    for (std::size_t slot = 2; slot < call.inputs.size(); slot += 3) parts.emplace_back(realAt(call, {slot}));
    return levelsAt(call, 0, standard(call, "Concat", parts, call.node.attributes), call[2].element);
}

Array linearWhere(const Call& call) {
    return levelsAt(call, 7, chosen(call[0], realAt(call, {1}), realAt(call, {4})), call[1].element);
}

Arrays attention(const Call& call) {
    const Inputs inputs{realAt(call, {0, 3, 6}), realAt(call, {1, 4, 7}), call[2], call.optional(5), call.optional(8)};
    return outputsAs(call, "com.microsoft.Attention", inputs, call.node.attributes);
}

Arrays embedAndNormalise(const Call& call) {
    Inputs inputs{call[0], call.optional(1)};
    for (std::size_t slot = 2; slot < 7; ++slot)
        inputs.push_back(call.has(slot) ? std::optional(realAt(call, {slot, slot + 6, slot + 11})) : std::nullopt);
    inputs.push_back(call.optional(7));
    return outputsAs(call, "com.microsoft.EmbedLayerNormalization", inputs, call.node.attributes);
}

}  // namespace

Converters quantisedConverters() {
    return {
        {"ConvInteger", single(integerConv)},
        {"DequantizeLinear", single(dequantize)},
        {"DynamicQuantizeLinear", quantizeDynamically},
        {"MatMulInteger",
         single([](const Call& call) { return as(Element::int32, productAt(call, {0, none, 2}, {1, none, 3})); })},
        {"QLinearConv", single(linearConv)},
        {"QLinearMatMul",
         single([](const Call& call) { return levelsAt(call, 6, productAt(call, {0}, {3}), call[0].element); })},
        {"QuantizeLinear", single(quantize)},
        {"com.microsoft.DequantizeLinear", single(dequantize)},
        {"com.microsoft.DynamicQuantizeLSTM", quantisedLstm},
        {"com.microsoft.DynamicQuantizeMatMul", single(dynamicMatMul)},
        {"com.microsoft.MatMulIntegerToFloat",
         single([](const Call& call) { return plusInput(productAt(call, {0, 2, 4}, {1, 3, 5}), call, 6); })},
        {"com.microsoft.QAttention", attention},
        {"com.microsoft.QEmbedLayerNormalization", embedAndNormalise},
        {"com.microsoft.QGemm", single(linearGemm)},
        {"com.microsoft.QLinearAdd", binary("Add")},
        {"com.microsoft.QLinearAveragePool", unary("AveragePool")},
        {"com.microsoft.QLinearConcat", single(linearConcat)},
        {"com.microsoft.QLinearGlobalAveragePool", unary("GlobalAveragePool")},
        {"com.microsoft.QLinearLeakyRelu", unary("LeakyRelu")},
        {"com.microsoft.QLinearMul", binary("Mul")},
        {"com.microsoft.QLinearSigmoid", unary("Sigmoid")},
        {"com.microsoft.QLinearSoftmax", unary("Softmax")},
        {"com.microsoft.QLinearWhere", single(linearWhere)},
        {"com.microsoft.QuantizeLinear", single(quantize)},
    };
}

}  // namespace tensordyno::onnx_import
