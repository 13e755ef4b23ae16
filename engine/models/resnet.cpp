// ResNet version 1 (He et al., 2015): a stage's stride is in its first 1x1 convolution. Version 1.5 has it in
// the 3x3.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

enum class Strided : std::uint8_t { first, middle };

Value bottleneck(Net& net, Value x, Index width, Index stride, double gain, Strided strided = Strided::first) {
    const LayerStyle linear{.activation = Activation::none};
    const Value shortcut =
        x.channels() == 4 * width ? x : net.layers(x, fmt::format("1x1:{}/{}", 4 * width, stride), linear);
    x = net.layers(x, strided == Strided::first ? fmt::format("1x1:{0}/{1} 3x3:{0}", width, stride)
                                                : fmt::format("1x1:{0} 3x3:{0}/{1}p1", width, stride));
    x = net.layers(x, fmt::format("1x1:{}", 4 * width), {.activation = Activation::none, .gain = gain});
    return net.residual(x, shortcut, Activation::relu);
}

Value resNet(Net& net, Value x, const std::array<int, 4>& units, Strided strided = Strided::first) {
    const double gain = 1 / std::sqrt(std::accumulate(units.begin(), units.end(), 0));
    net.setStyle(NormStyle{.epsilon = 1e-5, .decay = 0.9}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(x, "7x7:64/2p3 max3/2");
    for (std::size_t stage = 0; stage < units.size(); ++stage) {
        for (int unit = 0; unit < units.at(stage); ++unit) {
            net.beginBlock(fmt::format("stage{}.unit{}", stage + 1, unit + 1));
            x = bottleneck(net, x, Index{64} << stage, stage > 0 && unit == 0 ? 2 : 1, gain, strided);
        }
    }
    net.beginBlock("head");
    return net.classifier(net.layers(x, "mean"), imageNetClasses);
}

}  // namespace

Value resNet50(Net& net, Value x) { return resNet(net, x, {3, 4, 6, 3}); }
Value resNet50Version15(Net& net, Value x) { return resNet(net, x, {3, 4, 6, 3}, Strided::middle); }
Value resNet152(Net& net, Value x) { return resNet(net, x, {3, 8, 36, 3}); }

// Units of ResNet-50's second stage: much work for a GPU, in few shapes to tune.
Value resNetProbe(Net& net, Value x) {
    constexpr int units = 4;
    constexpr Index width = 128;
    net.setStyle(NormStyle{}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(x, fmt::format("1x1:{}", 4 * width));
    for (int unit = 0; unit < units; ++unit) {
        net.beginBlock(fmt::format("unit{}", unit + 1));
        x = bottleneck(net, x, width, 1, 1 / std::sqrt(units));
    }
    net.beginBlock("head");
    return net.classifier(net.layers(x, "mean"), imageNetClasses);
}

}  // namespace tensordyno
