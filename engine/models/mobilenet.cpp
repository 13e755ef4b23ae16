// MobileNet-V2 at width 1.0 (Sandler et al., 2018).
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

struct Stack {
    Index expansion, channels, repeats, stride;
};

constexpr auto stacks = std::to_array<Stack>(
    {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}});
constexpr int blocks = 17;

Value invertedResidual(Net& net, Value input, const Stack& stack, bool isFirst) {
    Value x =
        stack.expansion == 1 ? input : net.layers(input, fmt::format("1x1:{}", stack.expansion * input.channels()));
    x = net.layers(x, fmt::format("dw3/{}", isFirst ? stack.stride : 1));
    x = net.layers(x, fmt::format("1x1:{}", stack.channels),
                   {.activation = Activation::none, .gain = isFirst ? 1 : 1 / std::sqrt(blocks)});
    return isFirst ? x : net.residual(x, input, Activation::none);
}

}  // namespace

Value mobileNetV2(Net& net, Value x) {
    net.setStyle(NormStyle{.epsilon = 1e-3, .decay = 0.997}, Activation::relu6);
    net.beginBlock("stem");
    x = net.layers(x, "3x3:32/2");
    int block = 0;
    for (const Stack& stack : stacks) {
        for (Index repeat = 0; repeat < stack.repeats; ++repeat) {
            net.beginBlock(fmt::format("block{}", ++block));
            x = invertedResidual(net, x, stack, repeat == 0);
        }
    }
    net.beginBlock("head");
    return net.classifier(net.layers(x, "1x1:1280 mean"), imageNetClasses);
}

}  // namespace tensordyno
