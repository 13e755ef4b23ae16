// Pre-activation ResNets (He et al., 2016): AI Benchmark's two, and the CIFAR-10 network of TensorFlow's official
// models.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

Value bottleneck(Net& net, Value x, Index width, Index stride, double gain) {
    const std::string widen = fmt::format("1x1:{}", 4 * width);
    const Value activated = net.layers(x, "bn");
    if (x.channels() != 4 * width) x = net.layers(activated, widen, {Activation::none, 1, Offset::bias});
    if (stride > 1) x = net.layers(x, fmt::format("max1/{}", stride));
    const Value branch = net.layers(activated, fmt::format("1x1:{0} 3x3:{0}/{1}p1", width, stride));
    return net.residual(net.layers(branch, widen, {Activation::none, gain, Offset::bias}), x, Activation::none);
}

/// A stage's stride is in its last unit.
Value resNetV2(Net& net, Value x, const std::array<int, 4>& units) {
    const double gain = 1 / std::sqrt(std::accumulate(units.begin(), units.end(), 0));
    net.setStyle(NormStyle{.epsilon = 1e-5, .decay = 0.997}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(x, "7x7:64/2p3 max3/2", {Activation::none, 1, Offset::bias});
    for (std::size_t stage = 0; stage < units.size(); ++stage) {
        for (int unit = 1; unit <= units.at(stage); ++unit) {
            net.beginBlock(fmt::format("stage{}.unit{}", stage + 1, unit));
            const bool halves = unit == units.at(stage) && stage + 1 < units.size();
            x = bottleneck(net, x, Index{64} << stage, halves ? 2 : 1, gain);
        }
    }
    net.beginBlock("head");
    return net.classifier(net.layers(x, "bn mean"), imageNetClasses);
}

}  // namespace

Value resNetV2With50Layers(Net& net, Value x) { return resNetV2(net, x, {3, 4, 6, 3}); }
Value resNetV2With152Layers(Net& net, Value x) { return resNetV2(net, x, {3, 8, 36, 3}); }

Value resNet32Cifar(Net& net, Value x) {
    constexpr int stages = 3;
    constexpr int units = 5;
    const LayerStyle bare{Activation::none, 1, Offset::none};
    const LayerStyle branchEnd{Activation::none, 1 / std::sqrt(stages * units), Offset::none};
    net.setStyle(NormStyle{.epsilon = 1e-5, .decay = 0.997}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(x, "3x3:16", bare);
    for (int stage = 0; stage < stages; ++stage) {
        const int width = 16 << stage;
        for (int unit = 1; unit <= units; ++unit) {
            net.beginBlock(fmt::format("stage{}.unit{}", stage + 1, unit));
            const int stride = stage > 0 && unit == 1 ? 2 : 1;
            const Value activated = net.layers(x, "bn");
            if (unit == 1) x = net.layers(activated, fmt::format("1x1:{}/{}", width, stride), bare);
            const Value branch = net.layers(activated, fmt::format("3x3:{}/{}p1", width, stride));
            x = net.residual(net.layers(branch, fmt::format("3x3:{}", width), branchEnd), x, Activation::none);
        }
    }
    net.beginBlock("head");
    return net.classifier(net.layers(x, "bn mean"), 10);
}

}  // namespace tensordyno
