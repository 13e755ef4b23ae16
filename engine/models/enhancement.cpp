// AI Benchmark's networks that keep a picture's size: SRCNN (Dong et al., 2015), VDSR (Kim et al., 2016), SRGAN's
// generator (Ledig et al., 2017), DPED (Ignatov et al., 2017) and U-Net (Ronneberger et al., 2015).
#include <fmt/format.h>

#include <cmath>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

/// It keeps the tanh after it from saturating.
constexpr LayerStyle lastLayer{Activation::none, 0.3, Offset::bias};
constexpr NormStyle instanceNorm{.epsilon = 1e-3, .statistics = Statistics::instance};

Value toPixels(Net& net, Value x, float reach) {
    return net.layer("output", "tanh", [&] { return (tanh(x) * reach + 0.5) * whitePixel; });
}

Value doubleByTransposing(Net& net, Value x, const Shape& shape) {
    return net.layer("up", "transposed conv 2x2/2", [&] {
        const Fill fill{.deviation = 1 / std::sqrt(static_cast<double>(x.channels()))};
        const Value filters = net.own(Op::parameter, "weight", {x.channels(), 2, 2, shape[3]}, fill, true);
        const Value y = transposedConv(x, filters, {2, 2, 2, 2});
        const Value biased = y + net.bias("bias", shape[3]);
        // Pooling dropped an odd last row or column.
        return put(biased, Strides::of(shape).slice(1, 0, y.shape()[1]).slice(2, 0, y.shape()[2]), shape);
    });
}

}  // namespace

Value srcnn(Net& net, Value x) {
    x = net.layers(scalePixels(net, x, 0), "9x9:64 5x5:32");
    x = net.layers(x, "5x5:3", {Activation::none, lastLayer.gain, Offset::none});
    return toPixels(net, net.layer("bias", "bias", [&] { return x + net.bias("bias", 1); }), 0.58F);
}

Value vgg19SuperResolution(Net& net, Value x) {
    const Value scaled = x = scalePixels(net, x, 0);
    for (int layer = 0; layer < 19; ++layer) x = net.layers(x, "3x3:64");
    x = net.layers(x, "3x3:3", lastLayer);
    return net.layer("output", "add", [&] { return (x + scaled) * whitePixel; });
}

Value srgan(Net& net, Value x) {
    net.setStyle(NormStyle{.epsilon = 1e-5, .statistics = Statistics::frozen}, Activation::relu);
    net.beginBlock("stem");
    const Value stem = x = net.layers(scalePixels(net, x, -1), "7x7:64/4 3x3:64", {.offset = Offset::bias});
    for (int block = 1; block <= 16; ++block) {
        net.beginBlock(fmt::format("block{}", block));
        x = net.residual(net.layers(net.layers(x, "3x3:64"), "3x3:64", {Activation::none, 0.25}), x, Activation::none);
    }
    net.beginBlock("head");
    x = net.residual(net.layers(x, "3x3:64", {Activation::none, 0.5}), stem, Activation::none);
    for (int doubling = 0; doubling < 2; ++doubling) {
        x = net.layers(x, "3x3:256", {.offset = Offset::bias});
        x = net.layer("shuffle", "depth to space", [&] { return depthToSpace(x, 2); });
    }
    return toPixels(net, net.layers(x, "1x1:3", lastLayer), 0.5F);
}

Value dped(Net& net, Value x) {
    net.setStyle(instanceNorm, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(scalePixels(net, x, 0), "9x9:64", {.offset = Offset::bias});
    for (int block = 1; block <= 4; ++block) {
        net.beginBlock(fmt::format("block{}", block));
        x = net.residual(net.layers(net.layers(x, "3x3:64"), "3x3:64", {.gain = 0.5}), x, Activation::none);
    }
    net.beginBlock("head");
    x = net.layers(x, "3x3:64 3x3:64", {.offset = Offset::bias});
    return toPixels(net, net.layers(x, "9x9:3", lastLayer), 0.58F);
}

Value uNet(Net& net, Value x) {
    const auto twice = [&](Value y, Index width) { return net.layers(y, fmt::format("3x3:{0} 3x3:{0}", width)); };
    net.setStyle(instanceNorm, Activation::relu);
    x = scalePixels(net, x, -1);
    std::vector<Value> skips;
    for (Index width = 64; width <= 512; width *= 2) {
        net.beginBlock(fmt::format("down{}", skips.size() + 1));
        x = net.layers(skips.emplace_back(twice(x, width)), "max2/2v");
    }
    net.beginBlock("bottom");
    x = twice(x, 1024);
    for (; !skips.empty(); skips.pop_back()) {
        net.beginBlock(fmt::format("up{}", skips.size()));
        x = doubleByTransposing(net, x, skips.back().shape());
        x = twice(net.layer("concat", "concat", [&] { return concat({x, skips.back()}); }), skips.back().channels());
    }
    net.beginBlock("head");
    return toPixels(net, net.layers(x, "1x1:3", lastLayer), 0.58F);
}

}  // namespace tensordyno
