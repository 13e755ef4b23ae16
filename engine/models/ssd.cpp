// SSD300 (Liu et al., 2016) on three stages of ResNet-34, as tf_cnn_benchmarks runs it.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/graph/fill.h"
#include "engine/models/families.h"

namespace tensordyno {
namespace {

constexpr Index classes = 81;  // 0 is the background
constexpr Index coordinates = 4;
constexpr double negativesPerMatch = 3;

Value backbone(Net& net, Value x) {
    constexpr std::array units{3, 4, 6};
    const LayerStyle branchEnd{Activation::none, 1 / std::sqrt(13.0)};
    net.setStyle(NormStyle{.epsilon = 1e-4, .decay = 0.997}, Activation::relu);
    net.beginBlock("stem");
    x = net.layers(x, "7x7:64/2p3 max3/2");
    for (std::size_t stage = 0; stage < units.size(); ++stage) {
        const Index width = Index{64} << stage;
        for (int unit = 1; unit <= units.at(stage); ++unit) {
            net.beginBlock(fmt::format("stage{}.unit{}", stage + 1, unit));
            const int stride = stage == 1 && unit == 1 ? 2 : 1;
            const Value shortcut =
                x.channels() == width ? x : net.layers(x, fmt::format("1x1:{}/{}", width, stride), {Activation::none});
            x = net.layers(x, fmt::format("3x3:{}/{}p1", width, stride));
            x = net.residual(net.layers(x, fmt::format("3x3:{}", width), branchEnd), shortcut, Activation::relu);
        }
    }
    return x;
}

std::vector<Value> featureMaps(Net& net, Value x) {
    std::vector maps{backbone(net, x)};
    net.setStyle(std::nullopt, Activation::relu);
    net.beginBlock("extra");
    for (const Index width : {512, 512, 256})
        maps.push_back(net.layers(maps.back(), fmt::format("1x1:{} 3x3:{}/2", width / 2, width)));
    for (int extra = 0; extra < 2; ++extra) {
        const bool canShrink = std::min(maps.back().shape()[1], maps.back().shape()[2]) >= 3;  // always, at 300x300
        maps.push_back(net.layers(maps.back(), canShrink ? "1x1:128 3x3:256v" : "1x1:128 3x3:256"));
    }
    return maps;
}

/// [images, boxes, numbers]
Value predict(Net& net, const std::vector<Value>& maps, const std::string& name, Index numbers) {
    constexpr std::array boxesPerCell{4, 6, 6, 6, 4, 4};
    net.beginBlock(name);
    std::vector<Value> parts;
    parts.reserve(maps.size());
    Index total = 0;
    for (const Value& map : maps) {
        parts.push_back(net.classifier(map, boxesPerCell.at(parts.size()) * numbers, "3x3"));
        total += elementsOf(parts.back().shape()) / map.shape()[0];
    }
    return net.output(name, net.layer("concat", "concat", [&] {
        return joinItems(parts, {maps[0].shape()[0], total / numbers, numbers});
    }));
}

/// About one box in 200 matches an object, as in COCO.
double seededLabel(Index image, Index box) {
    constexpr std::uint64_t boxesPerMatch = 200;
    const std::uint64_t bits = randomBits(image, box);
    return bits % boxesPerMatch == 0 || box == 0 ? static_cast<double>(1 + bits / boxesPerMatch % (classes - 1)) : 0;
}

/// 1 at the `count` largest values of each row, which are not negative. Bisection finds the threshold to float32's
/// last bit, with no sort.
Value largest(Value values, Value count) {
    constexpr int rounds = 24;
    const Value range = maxChannels(values);
    Value threshold = range * 0;
    for (int round = 1; round <= rounds; ++round) {
        const Value step = range * std::ldexp(1, -round);
        const Value above = sumChannels(greater(values, threshold + step));
        threshold = threshold + step * greater(above + 0.5, count);
    }
    return greater(values, threshold);
}

Value detectionLoss(Net& net, Value boxes, Value scores) {
    beginLoss(net);
    const Shape perBox{boxes.shape()[0], boxes.shape()[1]};
    const Value labels = net.input("labels", perBox, {.given = seededLabel});
    const Value positive = clamp(labels, 0, 1);
    const Value matches = sumChannels(positive);

    const Value entropies = reshape(crossEntropies(scores, oneHot(labels, scores.shape())), perBox);
    const Value hardest = largest(entropies * (1 - positive), matches * negativesPerMatch);

    const Value error = boxes - net.input("box_targets", boxes.shape(), {.deviation = 1});
    const Value bounded = clamp(error, -1, 1);
    const Value smoothL1 = reshape(sumChannels(bounded * (error - bounded * 0.5)), perBox);
    return meanRows(sumChannels(entropies * (positive + hardest) + smoothL1 * positive) / matches, {1});
}

}  // namespace

Value ssd300(Net& net, const Batch& batch) {
    const std::vector<Value> maps = featureMaps(
        net, net.input("images", {batch.count, batch.size.height(), batch.size.width(), 3}, {.deviation = 1}));
    const Value boxes = predict(net, maps, "boxes", coordinates);
    return detectionLoss(net, boxes, predict(net, maps, "scores", classes));
}

}  // namespace tensordyno
