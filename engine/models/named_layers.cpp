#include "engine/models/named_layers.h"

#include <fmt/format.h>

namespace tensordyno {

// Weight decay spares these two, as is usual for transformers.
Value NamedLayers::bias(Index channels, double gain) const {
    return net_.own(Op::parameter, "bias", {channels}, {.deviation = smallDeviation * std::min(gain, 1.0)});
}

Value NamedLayers::scale(Index channels) const {
    return net_.own(Op::parameter, "weight", {channels}, {1, smallDeviation});
}

Value NamedLayers::convolution(std::string_view name, Value x, Index channels, const Window& window,
                               double gain) const {
    const std::string stride = window.strideY > 1 ? fmt::format("/{}", window.strideY) : "";
    return layer(
        name, window.taps() > 1 ? fmt::format("conv {}x{}{}", window.height, window.width, stride) : "linear", [&] {
            const Value sums =
                conv(x, net_.weights("weight", {channels, window.height, window.width, x.channels()}, gain), window);
            return sums + bias(channels, gain);
        });
}

Value NamedLayers::linear(std::string_view name, Value x, Index channels, double gain) const {
    return convolution(name, x, channels, {}, gain);
}

Value NamedLayers::linearWithoutBias(std::string_view name, Value x, Index channels) const {
    return layer(name, "linear", [&] { return conv(x, net_.weights("weight", {channels, 1, 1, x.channels()}), {}); });
}

Value NamedLayers::layerNorm(std::string_view name, Value x) const {
    return layer(name, "layer norm", [&] {
        const Value normal = batchNorm(x, literal(net_.graph(), 1), literal(net_.graph(), 0), layerMoments(x), 1e-5);
        const Value scaled = normal * scale(x.channels());
        return scaled + bias(x.channels());
    });
}

Value NamedLayers::groupNorm(std::string_view name, Value x, Index groups, double epsilon) const {
    return layer(name, "group norm", [&] {
        const Value own = scale(x.channels());
        return tensordyno::groupNorm(x, groups, own, bias(x.channels()), epsilon);
    });
}

Value NamedLayers::table(std::string_view name, Index rows, Index width, Fill fill) const {
    return layer(name, "embedding", [&] { return net_.own(Op::parameter, "weight", {rows, 1, 1, width}, fill, true); });
}

Value NamedLayers::selfAttention(Value projected, Index heads, Mask mask) const {
    return layer("attention", mask == Mask::causal ? "causal attention" : "attention",
                 [&] { return tensordyno::selfAttention(projected, heads, mask); });
}

Value NamedLayers::add(std::string_view name, Value branch, Value shortcut) const {
    return layer(name, "add", [&] { return branch + shortcut; });
}

Value embedTokens(Value words, Value positions, Value tokens) {
    const Index length = tokens.channels();
    const Index width = words.channels();
    const Value rows = reshape(gather(words, tokens), {tokens.shape()[0], length, 1, width});
    return rows + take(positions, Strides::of({length, width}), {1, length, 1, width});
}

}  // namespace tensordyno
