// AI Benchmark's dilated ResNets: ICNet (Zhao et al., 2018), PSPNet (Zhao et al., 2017) and DeepLab (Chen et al.,
// 2016).
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

constexpr LayerStyle onPixels{.gain = 1 / pixelDeviation};
constexpr LayerStyle linear{.activation = Activation::none};

struct Units {
    Index width, units, stride, dilation;
};

/// Numbers the units as it adds them.
class Backbone {
public:
    Backbone(Net& net, int units) : net_(net), gain_(1 / std::sqrt(units)) {}

    Value add(Value x, std::initializer_list<Units> stages) {
        for (const auto& [width, units, firstStride, dilation] : stages) {
            for (Index unit = 0; unit < units; ++unit) x = addUnit(x, width, unit == 0 ? firstStride : 1, dilation);
        }
        return x;
    }

private:
    Value addUnit(Value x, Index width, Index stride, Index dilation) {
        net_.beginBlock(fmt::format("unit{}", ++count_));
        const Value shortcut =
            x.channels() == 4 * width ? x : net_.layers(x, fmt::format("1x1:{}/{}", 4 * width, stride), linear);
        x = net_.layers(x, fmt::format("1x1:{0}/{1} 3x3:{0}d{2}", width, stride, dilation));
        return net_.residual(net_.layers(x, fmt::format("1x1:{}", 4 * width), {Activation::none, gain_}), shortcut,
                             Activation::relu);
    }

    Net& net_;
    double gain_;
    int count_ = 0;
};

Value subtractMeanColour(Net& net, Value pixels) {
    static constexpr std::array colour{103.939, 116.779, 123.68};
    return net.layer("centre", "subtract", [&] {
        return pixels -
               net.own(Op::state, "colour", {3}, {.given = [](Index, Index channel) { return colour.at(channel); }});
    });
}

Value resizeLike(Net& net, Value x, Value other) {
    return net.resized(x, other.shape()[1], other.shape()[2], Resampling::alignedBilinear);
}

Value poolIntoCells(Net& net, Value x, Index height, Index width) {
    height = std::clamp<Index>(height, 1, x.shape()[1]);
    width = std::clamp<Index>(width, 1, x.shape()[2]);
    return net.layer("pool", fmt::format("average pool {}x{}", height, width),
                     [&] { return averagePool(x, {height, width, height, width}); });
}

Value halve(Net& net, Value x) {
    return net.resized(x, divideUp(x.shape()[1], 2), divideUp(x.shape()[2], 2), Resampling::alignedBilinear);
}

/// ICNet's way of joining a coarse branch to a finer one.
Value cascade(Net& net, Value coarse, Value fine) {
    constexpr LayerStyle half{Activation::none, 0.7};
    coarse = net.layers(resizeLike(net, coarse, fine), "3x3:128d2", half);
    return net.residual(net.layers(fine, "1x1:128", half), coarse, Activation::relu);
}

}  // namespace

Value icNet(Net& net, Value x) {
    net.setFrozen(true);
    net.beginBlock("stem");
    const Value image = subtractMeanColour(net, x);
    Backbone backbone(net, 16);
    x = net.layers(net.layers(halve(net, image), "3x3:32/2", onPixels), "3x3:32 3x3:64 max3/2v");
    const Value middle = backbone.add(x, {{32, 3, 1, 1}, {64, 1, 2, 1}});
    const Value features = x = backbone.add(halve(net, middle), {{64, 3, 1, 1}, {128, 6, 1, 2}, {256, 3, 1, 4}});

    net.beginBlock("pyramid");
    for (Index cells = 1; cells <= 4; ++cells) {
        const Value pooled = poolIntoCells(net, features, features.shape()[1] / cells, features.shape()[2] / cells);
        x = net.residual(resizeLike(net, pooled, features), x, Activation::none);
    }
    x = net.layers(x, "1x1:256", {.gain = 0.2});
    net.beginBlock("cascade1");
    x = cascade(net, x, middle);
    net.beginBlock("cascade2");
    x = cascade(net, x, net.layers(net.layers(image, "3x3:32/2", onPixels), "3x3:32/2 3x3:64/2"));

    net.beginBlock("head");
    x = net.layers(net.resized(x, 2 * x.shape()[1], 2 * x.shape()[2], Resampling::alignedBilinear), "1x1:19", linear);
    x = resizeLike(net, x, image);
    net.setFrozen(false);
    x = net.layers(x, "1x1:3", {Activation::none, 0.5});
    return net.layer("output", "tanh", [&] { return tanh(x); });
}

Value pspNet(Net& net, Value x) {
    net.setStyle(NormStyle{.epsilon = 1e-5, .statistics = Statistics::stored}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(net.layers(subtractMeanColour(net, x), "3x3:64/2", onPixels), "3x3:64 3x3:128 max3/2");
    x = Backbone(net, 16).add(x, {{64, 3, 1, 1}, {128, 4, 2, 1}, {256, 6, 1, 2}, {512, 3, 1, 4}});
    net.beginBlock("pyramid");
    std::vector parts{x};
    for (const Index side : {60, 30, 20, 10})
        parts.push_back(resizeLike(net, net.layers(poolIntoCells(net, x, side, side), "1x1:512"), x));
    net.beginBlock("head");
    return net.classifier(net.layers(net.layer("concat", "concat", [&] { return concat(parts); }), "3x3:512"), 3,
                          "1x1");
}

Value deepLab(Net& net, Value x) {
    net.setStyle(NormStyle{.epsilon = 1e-3, .statistics = Statistics::stored}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(subtractMeanColour(net, x), "7x7:64/2 max3/2", onPixels);
    x = Backbone(net, 33).add(x, {{64, 3, 1, 1}, {128, 4, 2, 1}, {256, 23, 1, 2}, {512, 3, 1, 4}});
    net.beginBlock("head");
    const auto branch = [&](int dilation) {
        return net.layers(x, fmt::format("3x3:3d{}", dilation), {Activation::none, 0.1, Offset::bias});
    };
    Value sum = branch(6);
    for (const int dilation : {12, 18, 24}) sum = net.residual(branch(dilation), sum, Activation::none);
    return sum;
}

}  // namespace tensordyno
