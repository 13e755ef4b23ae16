// The generator of SPADE (Park et al., 2019), as AI Benchmark runs it.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

constexpr auto widths = std::to_array<Index>({1024, 1024, 1024, 512, 256, 128, 64});
constexpr Index firstSide = 2;
constexpr double slope = 0.2F;

Value unit(Value x) { return x * rsqrt(sumTo(x * x, {1})); }

/// Estimates the filters' largest singular value by one round of power iteration, from where the last pass left off.
Value spectralNorm(Net& net, Value filters) {
    Graph& graph = net.graph();
    const Shape shape = filters.shape();
    const Window whole{shape[1], shape[2]};
    graph.scope.counted = false;
    const Value stored =
        net.own(Op::state, "u", {1, 1, 1, shape[0]}, {.deviation = 1 / std::sqrt(static_cast<double>(shape[0]))});
    const Value v = stopGradient(unit(transposedConv(stored, filters, whole)));
    const Value product = conv(v, filters, whole);
    const Value u = stopGradient(unit(product));
    graph.updates.push_back({stored.id, u.id});
    const Value norm = sumTo(product * u, {1});
    graph.scope.counted = true;
    return norm;
}

/// It divides the result by the norm, which is the same as dividing the filters.
Value normalisedConv(Net& net, Value x, Index side, Index width) {
    return net.layer("conv", fmt::format("conv {0}x{0}, spectral norm", side), [&] {
        const Value filters = net.weights("weight", {width, side, side, x.channels()});
        const Value factor = literal(net.graph(), 1) / spectralNorm(net, filters);
        const Index pad = side / 2;
        const Value y = conv(x, filters, {side, side, 1, 1, pad, pad, pad, pad}) * factor;
        return side == 1 ? y : y + net.bias("bias", width);
    });
}

Value modulate(Net& net, Value x, Value map, bool activates) {
    const std::string widen = fmt::format("5x5:{}", x.channels());
    const Value hidden = net.layers(map, "5x5:128");
    const Value gain = net.layers(hidden, widen, {Activation::none, 0.5});
    const Value shift = net.layers(hidden, widen, {Activation::none, 0.5});
    return net.layer("norm", "SPADE", [&] {
        const Value normal = batchNorm(x, literal(net.graph(), 1), literal(net.graph(), 0), instanceMoments(x), 1e-5);
        const Value y = normal * (gain + 1) + shift;
        return activates ? leakyRelu(y, slope) : y;
    });
}

Value block(Net& net, Value x, Value map, Index width) {
    Value branch = normalisedConv(net, modulate(net, x, map, true), 3, width);
    branch = normalisedConv(net, modulate(net, branch, map, true), 3, width);
    if (x.channels() != width) x = normalisedConv(net, modulate(net, x, map, false), 1, width);
    return net.residual(branch, x, Activation::none);
}

}  // namespace

Value spade(Net& net, Value x) {
    const Value map = scalePixels(net, x, -1);
    x = net.layer("noise", "noise", [&] { return noise(net.graph(), {1, 1, 1, 256}); });
    x = net.layers(x, fmt::format("fc:{}", firstSide * firstSide * widths[0]), {Activation::none});
    x = reshape(x, {1, firstSide, firstSide, widths[0]});
    for (std::size_t index = 0; index < widths.size(); ++index) {
        net.beginBlock(fmt::format("block{}", index + 1));
        const auto sideOf = [&](std::size_t axis) {
            return index == 0
                       ? firstSide
                       : std::max(divideUp(map.shape()[axis], Index{1} << (widths.size() - 1 - index)), firstSide);
        };
        if (index > 0) x = net.resized(x, sideOf(1), sideOf(2), Resampling::bilinear);
        x = block(net, x, net.resized(map, sideOf(1), sideOf(2), Resampling::nearest), widths.at(index));
    }
    net.beginBlock("head");
    x = net.layer("activation", "leaky ReLU", [&] { return leakyRelu(x, slope); });
    x = net.layers(x, "3x3:3", {Activation::none, 0.3});
    return net.layer("output", "tanh", [&] { return (tanh(x) + 1) * 27.5; });  // sic: not 127.5
}

}  // namespace tensordyno
