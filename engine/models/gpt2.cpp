// GPT-2's smallest model (Radford et al., 2019), as transformers has it. Like nanoGPT and llm.c, it trains without
// dropout.
#include <cmath>
#include <numbers>

#include "engine/models/families.h"
#include "engine/models/named_layers.h"

namespace tensordyno {
namespace {

/// The approximation by tanh, as 1 + tanh(u) = 2 sigmoid(2u).
Value geluByTanh(Value x) {
    constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * sigmoid(x * (x * x * (0.044715 * slope) + slope));
}

Value block(const NamedLayers& layer, Value x) {
    constexpr Index headWidth = 64;
    constexpr double branchGain = 0.2;
    const Index width = x.channels();
    const NamedLayers own = layer.in("attn");
    Value y =
        own.selfAttention(own.linear("c_attn", layer.layerNorm("ln_1", x), 3 * width), width / headWidth, Mask::causal);
    x = layer.add("add1", own.linear("c_proj", y, width, branchGain), x);
    y = geluByTanh(layer.linear("mlp.c_fc", layer.layerNorm("ln_2", x), 4 * width));
    return layer.add("add2", layer.linear("mlp.c_proj", y, width, branchGain), x);
}

}  // namespace

Value gpt2(Net& net, const Batch& batch) {
    constexpr Index positions = 1024;
    const bool isSmall = net.variant() == Variant::small;
    const Index vocabulary = isSmall ? 1001 : 50257;
    const Index width = isSmall ? 128 : 768;
    const Shape tokens{batch.count, batch.size.length()};
    net.recipe.weightDecay = 0.1;

    const NamedLayers model(net, "transformer");
    const Value words = model.table("wte", vocabulary, width, {.deviation = 1 / std::sqrt(width)});
    const Value places = model.table("wpe", positions, width, {.deviation = 0.2});
    Value x = embedTokens(words, places, net.input("tokens", tokens, {.below = vocabulary}));
    for (Index number = 0; number < (isSmall ? 2 : 12); ++number) x = block(model.in("h", number), x);
    x = model.layerNorm("ln_f", x);
    const Value logits = net.output(
        "logits", net.namedLayer("lm_head", "linear, tied to the embedding", [&] { return conv(x, words, {}); }));
    beginLoss(net);
    return softmaxCrossEntropy(logits, oneHot(net.input("labels", tokens, {.below = vocabulary}), logits.shape()));
}

}  // namespace tensordyno
