#include "engine/models/diffusion_networks.h"

#include <cmath>

namespace tensordyno {
namespace {

constexpr Window same3{3, 3, 1, 1, 1, 1, 1, 1};
constexpr Window halving3{3, 3, 2, 2, 1, 1, 1, 1};
constexpr Index latentChannels = 4;

// These keep activations near 1, with untrained weights.
constexpr double afterSilu = 1.6;
constexpr double branchGain = 0.3;

struct NormShape {
    Index groups = 32;
    double epsilon = 1e-6;
};

Value normAndSilu(const NamedLayers& module, std::string_view name, Value x, const NormShape& norm) {
    return silu(module.groupNorm(name, x, norm.groups, norm.epsilon));
}

Value residualUnit(const NamedLayers& unit, Value x, Index channels, const NormShape& norm,
                   std::optional<Value> time = {}) {
    const Value shortcut = x.channels() == channels ? x : unit.linear("conv_shortcut", x, channels);
    const auto shift = time ? std::optional(unit.linear("time_emb_proj", *time, channels)) : std::nullopt;
    Value y = unit.convolution("conv1", normAndSilu(unit, "norm1", x, norm), channels, same3, afterSilu);
    y = normAndSilu(unit, "norm2", shift ? y + *shift : y, norm);
    return unit.add("add", unit.convolution("conv2", y, channels, same3, afterSilu * branchGain), shortcut);
}

Value upsample(const NamedLayers& block, Value x) {
    const NamedLayers sampler = block.in("upsamplers", 0);
    x = sampler.layer("resize", "nearest resize",
                      [&] { return resize(x, 2 * x.shape()[1], 2 * x.shape()[2], Resampling::nearest); });
    return sampler.convolution("conv", x, x.channels(), same3);
}

Value attendToText(const NamedLayers& module, Value x, Value text, Index heads) {
    const Value queries = module.linearWithoutBias("to_q", x, x.channels());
    const Value memory = module.linearWithoutBias("to_k+to_v", text, 2 * x.channels());
    return module.layer("attention", "cross-attention", [&] {
        return attention(headsOf(queries, heads), headsOf(memory, heads, 0, 2), headsOf(memory, heads, 1, 2));
    });
}

/// The halves are two products, so that the second's epilogue can gate the first.
Value geglu(const NamedLayers& module, Value x) {
    const Value values = module.linear("proj.values", x, 4 * x.channels());
    return values * gelu(module.linear("proj.gates", x, 4 * x.channels()));
}

Value transformerLayer(const NamedLayers& layer, Value x, Value text, Index heads) {
    const Index width = x.channels();
    const NamedLayers own = layer.in("attn1");
    Value y = own.selfAttention(own.linearWithoutBias("to_q+to_k+to_v", layer.layerNorm("norm1", x), 3 * width), heads);
    x = layer.add("add1", own.linear("to_out.0", y, width, branchGain), x);
    y = attendToText(layer.in("attn2"), layer.layerNorm("norm2", x), text, heads);
    x = layer.add("add2", layer.linear("attn2.to_out.0", y, width, branchGain), x);
    y = geglu(layer.in("ff.net.0"), layer.layerNorm("norm3", x));
    return layer.add("add3", layer.linear("ff.net.2", y, width, branchGain), x);
}

Value embedCondition(const NamedLayers& module, Value x, Index width) {
    return module.linear("linear_2", silu(module.linear("linear_1", x, width)), width, afterSilu);
}

class UNet {
public:
    UNet(NamedLayers unet, const UNetShape& shape, const Conditions& conditions)
        : unet_(std::move(unet)), shape_(shape), text_(conditions.text) {
        const Index width = 4 * shape.widths[0];
        Value time = embedCondition(unet_.in("time_embedding"), conditions.time, width);
        if (conditions.extra) time = time + embedCondition(unet_.in("add_embedding"), *conditions.extra, width);
        time_ = silu(time);
    }

    Value run(Value x) {
        constexpr double inputGain = 0.3;  // an untrained network lets its input grow from step to step
        kept_ = {x = unet_.convolution("conv_in", x, shape_.widths[0], same3, inputGain)};
        for (Index level = 0; level < levels(); ++level) x = down(level, x);
        const NamedLayers middle = unet_.in("mid_block");
        x = unit(middle, 0, x, x.channels(), shape_.middleLayers);
        x = unit(middle, 1, x, x.channels(), 0);
        for (Index level = levels(); level-- > 0;) x = up(level, x);
        return unet_.convolution("conv_out", normAndSilu(unet_, "conv_norm_out", x, norm()), latentChannels, same3);
    }

private:
    Index levels() const { return std::ssize(shape_.widths); }
    NormShape norm() const { return {shape_.groups, 1e-5}; }

    Value transformer(const NamedLayers& module, Value x, Index layers) const {
        const Index width = x.channels();
        const Index heads = shape_.heads > 0 ? shape_.heads : width / shape_.headWidth;
        Value y = module.linear("proj_in", module.groupNorm("norm", x, shape_.groups, 1e-6), width);
        for (Index layer = 0; layer < layers; ++layer)
            y = transformerLayer(module.in("transformer_blocks", layer), y, text_, heads);
        return module.add("add", module.linear("proj_out", y, width, branchGain), x);
    }

    Value unit(const NamedLayers& block, Index number, Value x, Index channels, Index layers) const {
        x = residualUnit(block.in("resnets", number), x, channels, norm(), time_);
        return layers > 0 ? transformer(block.in("attentions", number), x, layers) : x;
    }

    Value down(Index level, Value x) {
        const NamedLayers block = unet_.in("down_blocks", level);
        for (Index number = 0; number < 2; ++number)
            kept_.push_back(x = unit(block, number, x, shape_.widths[level], shape_.layers[level]));
        if (level + 1 < levels())
            kept_.push_back(x = block.convolution("downsamplers.0.conv", x, x.channels(), halving3));
        return x;
    }

    Value up(Index level, Value x) {
        const NamedLayers block = unet_.in("up_blocks", levels() - 1 - level);
        for (Index number = 0; number < 3; ++number) {
            x = block.in("resnets", number).layer("join", "concat", [&] { return concat({x, kept_.back()}); });
            kept_.pop_back();
            x = unit(block, number, x, shape_.widths[level], shape_.layers[level]);
        }
        return level > 0 ? upsample(block, x) : x;
    }

    NamedLayers unet_;
    const UNetShape& shape_;
    Value text_;
    Value time_;
    std::vector<Value> kept_;
};

Value attendWithinPicture(const NamedLayers& module, Value x, const NormShape& norm) {
    const Value normal = module.groupNorm("group_norm", x, norm.groups, norm.epsilon);
    const Value y = module.selfAttention(module.linear("to_q+to_k+to_v", normal, 3 * x.channels()), 1);
    return module.add("add", module.linear("to_out.0", y, x.channels(), branchGain), x);
}

}  // namespace

Value predictNoise(const NamedLayers& unet, const UNetShape& shape, Value latents, const Conditions& conditions) {
    return UNet(unet, shape, conditions).run(latents);
}

Value decodeLatents(const NamedLayers& vae, Index narrowest, Index groups, Value latents, double size) {
    const NormShape norm{groups};
    const NamedLayers decoder = vae.in("decoder");
    const NamedLayers middle = decoder.in("mid_block");
    Value x = vae.linear("post_quant_conv", latents, latentChannels, 1 / size);
    x = decoder.convolution("conv_in", x, 4 * narrowest, same3);
    x = residualUnit(middle.in("resnets", 0), x, x.channels(), norm);
    x = attendWithinPicture(middle.in("attentions", 0), x, norm);
    x = residualUnit(middle.in("resnets", 1), x, x.channels(), norm);
    Index number = 0;
    for (const Index multiple : {4, 4, 2, 1}) {
        const NamedLayers block = decoder.in("up_blocks", number++);
        for (Index unit = 0; unit < 3; ++unit)
            x = residualUnit(block.in("resnets", unit), x, multiple * narrowest, norm);
        if (multiple > 1) x = upsample(block, x);
    }
    return decoder.convolution("conv_out", normAndSilu(decoder, "conv_norm_out", x, norm), 3, same3, 0.7);
}

Value encodeText(const NamedLayers& encoder, const TextEncoderShape& shape, Value tokens) {
    const Value words = encoder.table("embeddings.token_embedding", shape.words, shape.width, {.deviation = 1});
    const Value places =
        encoder.table("embeddings.position_embedding", tokens.channels(), shape.width, {.deviation = 0.5});
    Value x = embedTokens(words, places, tokens);
    for (Index number = 0; number < shape.layers; ++number) {
        const NamedLayers layer = encoder.in("encoder.layers", number);
        const NamedLayers own = layer.in("self_attn");
        Value y = own.linear("q_proj+k_proj+v_proj", layer.layerNorm("layer_norm1", x), 3 * shape.width);
        y = own.selfAttention(y, shape.heads, Mask::causal);
        x = layer.add("add1", own.linear("out_proj", y, shape.width, branchGain), x);
        y = layer.linear("mlp.fc1", layer.layerNorm("layer_norm2", x), 4 * shape.width);
        x = layer.add("add2", layer.linear("mlp.fc2", y * sigmoid(y * 1.702F), shape.width, branchGain), x);
    }
    return encoder.layerNorm("final_layer_norm", x);
}

}  // namespace tensordyno
