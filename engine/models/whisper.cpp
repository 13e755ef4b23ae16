// Whisper (Radford et al., 2022), as transformers has it. Its size is the seconds of sound.
#include <cmath>

#include "engine/core/result.h"
#include "engine/graph/routines.h"
#include "engine/models/families.h"
#include "engine/models/named_layers.h"

namespace tensordyno {
namespace {

constexpr Index melBands = 80;
constexpr Index framesPerSecond = 100;
constexpr Index headWidth = 64;
constexpr double afterGelu = 1.5;
constexpr double branchGain = 0.3;

struct WhisperShape {
    Index width = 0;
    Index layers = 0;  ///< of each side
    Index words = 51865;
};

class Whisper {
public:
    Whisper(Net& net, const Batch& batch, const WhisperShape& shape)
        : net_(net), batch_(batch), shape_(net.variant() == Variant::small ? WhisperShape{128, 2, 1000} : shape) {}

    // As in whisper-bench, the tokens are given and nothing is sampled, and the encoder's phase fills the caches that
    // cross-attention reads.
    Value transcribe() {
        net_.graph().beginRoutine(std::string(encoderPhase));
        const Value sound = encode(
            net_.input("mel", {batch_.count, framesPerSecond * batch_.size.length(), 1, melBands}, {.deviation = 1}));
        std::vector<Value> memories(shape_.layers);
        for (Index layer = 0; layer < shape_.layers; ++layer)
            memories[layer] = remember(decoder_.in("layers", layer).in("encoder_attn"), sound);
        position_ = counter(net_.graph(), "position");

        net_.graph().beginRoutine(std::string(tokensPhase), batch_.steps);
        const Value logits = decode(memories);
        advance(position_);
        return logits;
    }

private:
    Index heads() const { return shape_.width / headWidth; }

    /// The keys' part has no bias.
    Value project(const NamedLayers& module, Value x, bool withQueries) const {
        const Index width = shape_.width;
        return module.layer(withQueries ? "q_proj+k_proj+v_proj" : "k_proj+v_proj", "linear", [&] {
            std::vector biases{source(net_.graph(), Op::state, "no_bias", {width}, {}),
                               net_.bias("v_proj.bias", width)};
            if (withQueries) biases.insert(biases.begin(), net_.bias("q_proj.bias", width));
            const Value bias = concat(biases);
            return conv(x, net_.weights("weight", {bias.channels(), 1, 1, width}), {}) + bias;
        });
    }

    Value joinHeads(const NamedLayers& module, Value heads, Value shortcut) const {
        return module.add("add", module.linear("out_proj", heads, shape_.width, branchGain), shortcut);
    }

    Value perceptron(const NamedLayers& layer, Value x) const {
        const Value hidden = gelu(layer.linear("fc1", layer.layerNorm("final_layer_norm", x), 4 * shape_.width));
        return layer.add("add", layer.linear("fc2", hidden, shape_.width, branchGain), x);
    }

    Value encode(Value x) const {
        const NamedLayers encoder(net_, "encoder");
        const Index half = shape_.width / 2;
        const auto sinusoid = [half](Index row, Index channel) {
            const double angle = static_cast<double>(row) * std::pow(10000.0, -static_cast<double>(channel % half) /
                                                                                  static_cast<double>(half - 1));
            return channel < half ? std::sin(angle) : std::cos(angle);
        };
        x = gelu(encoder.convolution("conv1", x, shape_.width, {3, 1, 1, 1, 1, 0, 1, 0}));
        x = gelu(encoder.convolution("conv2", x, shape_.width, {3, 1, 2, 1, 1, 0, 1, 0}, afterGelu));
        const Index tokens = x.shape()[1];
        x = x + reshape(encoder.table("embed_positions", tokens, shape_.width, {.given = sinusoid}),
                        {1, tokens, 1, shape_.width});
        for (Index number = 0; number < shape_.layers; ++number) {
            const NamedLayers layer = encoder.in("layers", number);
            const NamedLayers own = layer.in("self_attn");
            const Value projected = project(own, layer.layerNorm("self_attn_layer_norm", x), true);
            x = perceptron(layer, joinHeads(own, own.selfAttention(projected, heads()), x));
        }
        return encoder.layerNorm("layer_norm", x);
    }

    /// [items, the keys' heads and then the values', tokens, width], so that a head's are read from end to end.
    Value remember(const NamedLayers& module, Value sound) const {
        const Value projected = project(module, sound, false);
        return carried(module.nameOf("cache"), take(projected, headsOf(projected, 2 * heads()).strides));
    }

    Value attendToSound(const NamedLayers& module, Value x, Value memory) const {
        const Value queries = module.linear("q_proj", x, shape_.width);
        const auto part = [&](Index which) {
            return HeadView{memory, Strides::of(memory.shape()).slice(1, which * heads(), heads())};
        };
        return module.layer("attention", "cross-attention",
                            [&] { return attention(headsOf(queries, heads()), part(0), part(1)); });
    }

    /// The cache keeps the queries too, which spares a copy.
    Value attendToText(const NamedLayers& module, Value x) const {
        const Value projected = project(module, x, true);
        return module.layer("attention", "attention over the cache", [&] {
            const Value before =
                variable(net_.graph(), module.nameOf("cache"), {batch_.steps * batch_.count, 1, 1, 3 * shape_.width});
            const Value cache = writeRows(before, projected, position_);
            const Strides all =
                Strides::of({batch_.steps, batch_.count, 3 * heads(), headWidth}).transpose({1, 2, 0, 3});
            const auto part = [&](Index which) { return HeadView{cache, all.slice(1, which * heads(), heads())}; };
            return attentionUpTo(position_, headsOf(projected, heads(), 0, 3), part(1), part(2));
        });
    }

    Value decode(const std::vector<Value>& memories) const {
        const Value words = decoder_.table("embed_tokens", shape_.words, shape_.width, {.deviation = 0.1});
        const Value token =
            gather(net_.input("tokens", {batch_.steps, batch_.count}, {.below = shape_.words}), position_);
        net_.graph().markInteger(token.id);
        Value x = gather(words, token);
        x = x + gather(decoder_.table("embed_positions", maxSteps, shape_.width, {.deviation = 0.1}), position_);
        for (Index number = 0; number < shape_.layers; ++number) {
            const NamedLayers layer = decoder_.in("layers", number);
            const NamedLayers own = layer.in("self_attn");
            const NamedLayers cross = layer.in("encoder_attn");
            x = joinHeads(own, attendToText(own, layer.layerNorm("self_attn_layer_norm", x)), x);
            x = joinHeads(cross, attendToSound(cross, layer.layerNorm("encoder_attn_layer_norm", x), memories[number]),
                          x);
            x = perceptron(layer, x);
        }
        x = decoder_.layerNorm("layer_norm", x);
        return decoder_.layer("logits", "linear, tied to the embedding", [&] { return conv(x, words, {}); });
    }

    Net& net_;
    const Batch& batch_;
    WhisperShape shape_;
    NamedLayers decoder_{net_, "decoder"};
    Value position_;
};

}  // namespace

Value whisperBase(Net& net, const Batch& batch) {
    return net.output("logits", Whisper(net, batch, {512, 6}).transcribe());
}
Value whisperSmall(Net& net, const Batch& batch) {
    return net.output("logits", Whisper(net, batch, {768, 12}).transcribe());
}

}  // namespace tensordyno
