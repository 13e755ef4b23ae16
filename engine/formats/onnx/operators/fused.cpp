// The operators that ONNX Runtime's optimiser writes. Each is spelled out in standard ones, which we then fuse anew.
#include <algorithm>
#include <cmath>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

Array activated(const Call& call, const Array& x, NodeAttributes settings) {
    if (!call.has("activation")) return x;
    const std::string type(call.word("activation", {"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh",
                                                    "Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu"}));
    return standard(call, type, {x}, std::move(settings));
}

Array fusedConv(const Call& call) {
    const Array sums = standard(call, "Conv", {call[0], call[1], call.optional(2)}, call.node.attributes);
    const std::vector<double> given =
        call.has("activation_params") ? call.attribute("activation_params").reals : std::vector<double>();
    NodeAttributes settings;
    if (!given.empty()) settings["alpha"] = settings["min"] = {.reals = {given.front()}};
    if (given.size() > 1) settings["beta"] = settings["max"] = {.reals = {given[1]}};
    return activated(call, plusInput(sums, call, 3), settings);
}

Array fusedGemm(const Call& call) {
    NodeAttributes settings;
    for (const std::string name : {"alpha", "beta", "gamma"}) {
        if (call.has("activation_" + name)) settings[name] = call.attribute("activation_" + name);
    }
    return activated(call, standard(call, "Gemm", call.inputs, call.node.attributes), settings);
}

Array fusedMatMul(const Call& call) {
    const auto factor = [&](std::size_t slot, const std::string& letter) {
        const Array& x = call[slot];
        if (x.rank() < 2) return x;
        const Array batched = call.flag("transBatch" + letter) ? moved(x, 0, x.rank() - 2) : x;
        return call.flag("trans" + letter) ? moved(batched, x.rank() - 2, x.rank() - 1) : batched;
    };
    return product(factor(0, "A"), factor(1, "B")) * call.real("alpha", 1);
}

Converter geluBy(const char* approximation) {
    return single([=](const Call& call) {
        return standard(call, "Gelu", {plusInput(call[0], call, 1)}, {{"approximate", {.texts = {approximation}}}});
    });
}

NodeAttributes epsilonOf(const Call& call) { return {{"epsilon", {.reals = {call.real("epsilon", 1e-12F)}}}}; }

/// Its second and third outputs are for ONNX Runtime's training.
Converter skipNorm(bool isCentred) {
    return [=](const Call& call) {
        const Array sum = plusInput(call[0] + call[1], call, isCentred ? 4 : 3);
        const Array normed =
            isCentred ? standard(call, "LayerNormalization", {sum, call[2], call.optional(3)}, epsilonOf(call))
                      : standard(call, "RMSNormalization", {sum, call[2]}, epsilonOf(call));
        if (!call.wants(1) && !call.wants(2)) return Arrays{normed, sum, sum, sum};
        const Axes last{sum.axis(-1)};
        const Array mean = meanOver(sum, last) * (isCentred ? 1 : 0);
        const Array variance = meanOver((sum - mean) * (sum - mean), last) + call.real("epsilon", 1e-12F);
        return Arrays{normed, mean, mapped(variance, [](Value x) { return rsqrt(x); }), sum};
    };
}

/// The second output counts the ones in each row of the mask.
Arrays embedAndNormalise(const Call& call) {
    const Array& ids = call[0];
    require(ids.rank() == 2, "its tokens need two axes");
    const auto rows = [&](std::size_t table, const Array& numbers) {
        return gathered(call[table], call[table].axis(0), numbers);
    };
    Array sum = rows(2, ids) + rows(3, call.has(8) ? call[8] : counting(call.graph, ids.shape[1]));
    if (call.has(1)) sum = sum + rows(4, call[1]);
    const Array normed = standard(call, "LayerNormalization", {sum, call[5], call[6]}, epsilonOf(call));
    if (!call.has(7)) return {normed, filled(call.graph, {ids.shape[0]}, Element::int32, 0), sum};
    const NodeId first = call.graph.size();
    const Array lengths = reshaped(sumOver(call[7], {call[7].axis(1)}), {ids.shape[0]});
    for (NodeId id = first; id < call.graph.size(); ++id) call.graph.keepWide(id);
    return {normed, lengths, sum};
}

/// From [batch, tokens, channels] to [batch, heads, tokens, width].
Array byHeads(const Call& call, const Array& x) {
    if (x.rank() == 4) return x;
    const Index heads = call.integer("num_heads");
    require(x.rank() == 3 && heads > 0, "its queries, keys and values must be apart, with three or four axes");
    return moved(reshaped(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}), 2, 1);
}

/// The mask has a length for each sequence, or else a 1 for each key that counts.
Array maskBias(const Call& call, const Array& mask, Index batch, Index keys) {
    require(mask.rank() == 2 || mask.rank() == 3 || mask.shape == Shape{batch}, "that form of mask is not supported");
    const Array shown = mask.rank() == 1 ? isGreater(reshaped(mask, {batch, 1}), counting(call.graph, keys))
                                         : isGreater(mask, call.scalar(0));
    const double hidden = std::max(call.real("mask_filter_value", -10000), call.graph.maskedOut);
    const Array spread = reshaped(shown, {batch, 1, mask.rank() == 3 ? mask.shape[1] : 1, keys});
    return as(Element::float32, spread) * -hidden + hidden;
}

/// The slots are those of the mask, and of what is added to the scores.
Array attend(const Call& call, const Arrays& parts, std::size_t maskSlot, std::size_t biasSlot) {
    const Shape& shape = parts[0].shape;
    const Index keys = parts[1].shape[2];
    const double given = call.real("scale", 0);
    const double scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(shape[3]));
    Array scores = plusInput(product(parts[0] * scale, moved(parts[1], 2, 3)), call, biasSlot);
    if (call.has(maskSlot)) scores = scores + maskBias(call, call[maskSlot], shape[0], keys);
    if (call.flag("unidirectional")) {
        const Array last = counting(call.graph, shape[2], 2) + static_cast<double>(keys - shape[2]);
        scores = scores + as(Element::float32, isGreater(counting(call.graph, keys), last)) * call.graph.maskedOut;
    }
    const Array heads = product(alongAxes(scores, {3}, softmax), parts[2]);
    return reshaped(moved(heads, 1, 2), {shape[0], shape[2], shape[1] * heads.shape[3]});
}

/// It projects its input to queries, keys and values first. Its past holds both of those.
Arrays projectAndAttend(const Call& call) {
    require(!call.flag("do_rotary") && !call.flag("past_present_share_buffer"),
            "rotary embedding and shared buffers are not supported");
    const Array all = plusInput(product(call[0], call[1]), call, 2);
    require(all.rank() == 3, "its input needs three axes");
    const Shape widths = call.integers("qkv_hidden_sizes").value_or(Shape(3, all.shape[2] / 3));
    require(widths.size() == 3, "its qkv_hidden_sizes must be three");
    Arrays parts;
    for (Index start = 0; const Index width : widths) {
        parts.push_back(byHeads(call, sliced(all, 2, start, width)));
        start += width;
    }
    for (std::size_t part = 1; part < 3 && call.has(4); ++part) {
        const Array past = sliced(withRank(call[4], 5), 0, static_cast<Index>(part) - 1, 1);
        parts[part] = joined({reshaped(past, {past.shape.begin() + 1, past.shape.end()}), parts[part]}, 2);
    }
    Arrays outputs{attend(call, parts, 3, 5)};
    if (call.wants(1)) outputs.push_back(joined({withRank(parts[1], 5), withRank(parts[2], 5)}, 0));
    return outputs;
}

/// Keys and values that come by heads are a cache, and have their bias already.
Arrays multiHeadAttention(const Call& call) {
    require(!call.has(8) && !call.has(9), "shared buffers are not supported");
    Arrays parts;
    Index start = 0;
    for (std::size_t slot = 0; slot < 3; ++slot) {
        Array x = call[slot];
        if (call.has(3) && x.rank() == 3) {
            x = x + sliced(withRank(call[3], 1), 0, start, x.shape[2]);
            start += x.shape[2];
        }
        parts.push_back(byHeads(call, x));
        if (slot > 0 && call.has(slot + 5)) parts.back() = joined({withRank(call[slot + 5], 4), parts.back()}, 2);
    }
    return {attend(call, parts, 4, 5), parts[1], parts[2]};
}

}  // namespace

Converters fusedConverters() {
    return {
        {"SimplifiedLayerNormalization", single([](const Call& call) {
             return standard(call, "RMSNormalization", call.inputs, call.node.attributes);
         })},
        {"com.microsoft.Attention", projectAndAttend},
        {"com.microsoft.BiasGelu", geluBy("none")},
        {"com.microsoft.EmbedLayerNormalization", embedAndNormalise},
        {"com.microsoft.FastGelu", geluBy("tanh")},
        {"com.microsoft.FusedConv", single(fusedConv)},
        {"com.microsoft.FusedGemm", single(fusedGemm)},
        {"com.microsoft.FusedMatMul", single(fusedMatMul)},
        {"com.microsoft.Gelu", geluBy("none")},
        {"com.microsoft.MultiHeadAttention", multiHeadAttention},
        {"com.microsoft.QuickGelu", single([](const Call& call) {
             return standard(call, "Swish", {call[0]}, {{"alpha", {.reals = {call.real("alpha", 1.702F)}}}});
         })},
        {"com.microsoft.SkipLayerNormalization", skipNorm(true)},
        {"com.microsoft.SkipSimplifiedLayerNormalization", skipNorm(false)},
    };
}

}  // namespace tensordyno::onnx_import
