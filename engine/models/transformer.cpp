// ViT-B/16 (Dosovitskiy et al., 2021) as torchvision has it, and BERT-base (Devlin et al., 2019) with a head for two
// classes, as transformers has it. Sequences are [batch, tokens, 1, width].
#include <fmt/format.h>

#include "engine/graph/attention_operators.h"
#include "engine/models/families.h"

namespace tensordyno {
namespace {

constexpr int blocks = 12;
constexpr Index width = 768;
constexpr Index heads = 12;
constexpr double branchGain = 0.2;  // 1 / sqrt(24 branches)
constexpr double bertKeep = 0.9;
constexpr double bertEpsilon = 1e-12;

Value layerNorm(Net& net, Value x, double epsilon) {
    return net.layer("norm", "layer norm", [&] {
        const Value normal = batchNorm(x, literal(net.graph(), 1), literal(net.graph(), 0), layerMoments(x), epsilon);
        const Value scaled = normal * net.own(Op::parameter, "scale", {width}, {1, smallDeviation});
        return scaled + net.own(Op::parameter, "shift", {width}, {0, smallDeviation});
    });
}

Value project(Net& net, Value x, Index channels, double gain = 1) {
    return net.layers(x, fmt::format("1x1:{}", channels), {Activation::none, gain});
}

Value dropIf(Net& net, Value x, double keep) { return keep < 1 ? net.dropped(x, keep) : x; }

Value attention(Net& net, Value x, double keep) {
    const Value projected = project(net, x, 3 * width);
    x = net.layer("attention", "attention",
                  [&] { return selfAttention(projected, heads, Mask::none, net.dropsOut() ? keep : 1); });
    return dropIf(net, project(net, x, width, branchGain), keep);
}

Value perceptron(Net& net, Value x, double keep) {
    x = project(net, x, 4 * width);
    return dropIf(net, project(net, net.layer("gelu", "GELU", [&] { return gelu(x); }), width, branchGain), keep);
}

Value table(Net& net, const std::string& role, Shape shape, double deviation) {
    return net.own(Op::parameter, role, std::move(shape), {.deviation = deviation}, true);
}

}  // namespace

Value visionTransformer(Net& net, Value x) {
    constexpr double epsilon = 1e-6;
    net.beginBlock("stem");
    x = net.layers(x, fmt::format("16x16:{}/16v", width), {Activation::none});
    x = net.layer("embedding", "class token and positions", [&] {
        const Index batch = x.shape()[0];
        const Index tokens = x.shape()[1] * x.shape()[2] + 1;
        const Value first = broadcast(table(net, "class", {1, 1, 1, width}, 0.5), {batch, 1, 1, width});
        const Value joined = joinItems({first, x}, {batch, tokens, 1, width});
        return joined + table(net, "positions", {1, tokens, 1, width}, 0.5);
    });
    for (int block = 1; block <= blocks; ++block) {
        net.beginBlock(fmt::format("block{}", block));
        x = net.residual(attention(net, layerNorm(net, x, epsilon), 1), x, Activation::none);
        x = net.residual(perceptron(net, layerNorm(net, x, epsilon), 1), x, Activation::none);
    }
    net.beginBlock("head");
    return net.classifier(slice(layerNorm(net, x, epsilon), 1, 0, 1), 1000);
}

Value bertBase(Net& net, const Batch& batch) {
    constexpr Index vocabulary = 30522;
    constexpr Index positions = 512;
    const Index tokens = batch.size.length();
    net.beginBlock("stem");
    Value x = net.layer("embedding", "embedding", [&] {
        const Value numbers = net.input("tokens", {batch.count, tokens}, {.below = vocabulary});
        const Value words =
            reshape(gather(table(net, "words", {vocabulary, width}, 1), numbers), {batch.count, tokens, 1, width});
        const Value places =
            take(table(net, "positions", {positions, width}, 0.5), Strides::of({tokens, width}), {1, tokens, 1, width});
        const Value firstSentence = take(table(net, "sentences", {2, width}, 0.5), Strides::of({width}));
        return words + places + firstSentence;
    });
    x = net.dropped(layerNorm(net, x, bertEpsilon), bertKeep);
    for (int block = 1; block <= blocks; ++block) {
        net.beginBlock(fmt::format("block{}", block));
        x = layerNorm(net, net.residual(attention(net, x, bertKeep), x, Activation::none), bertEpsilon);
        x = layerNorm(net, net.residual(perceptron(net, x, bertKeep), x, Activation::none), bertEpsilon);
    }
    net.beginBlock("head");
    x = project(net, slice(x, 1, 0, 1), width, 0.5);
    x = net.layer("pooler", "tanh", [&] { return net.dropped(tanh(x), bertKeep); });
    return classifierLoss(net, net.output("logits", net.classifier(x, 2)));
}

}  // namespace tensordyno
