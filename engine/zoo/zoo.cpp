#include "engine/zoo/zoo.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/training.h"
#include "engine/results/protocol.h"
#include "engine/zoo/families.h"

namespace tensordyno {
namespace {

struct Entry {
    ModelInfo info;
    Value (*logits)(Net&, Value);
};

// Name, title, summary, size, smallest side, default batch.
const std::vector<Entry>& entries() {
    static const std::vector<Entry> all{
        {{"alexnet", "AlexNet", "Five convolutions and three large fully connected layers", {227, 227}, 67, 512},
         alexNet},
        {{"vgg-16", "VGG-16", "Wide 3x3 convolutions, bound by arithmetic", {224, 224}, 32, 64}, vgg16},
        {{"resnet-50", "ResNet-50", "The usual yardstick: 50 layers with shortcuts", {224, 224}, 32, 64}, resNet50},
        {{"resnet-152", "ResNet-152", "The same design, three times as deep", {224, 224}, 32, 32}, resNet152},
        {{"inception-v3", "Inception-V3", "Parallel branches of many small shapes", {299, 299}, 75, 32}, inceptionV3},
        {{"inception-v4", "Inception-V4", "A deeper and wider Inception", {299, 299}, 75, 32}, inceptionV4},
        {{"mobilenet-v2", "MobileNet-V2", "Depthwise convolutions, bound by memory", {224, 224}, 32, 50}, mobileNetV2},
        {{"inception-resnet-v2", "Inception-ResNet-V2", "Inception's branches with shortcuts", {346, 346}, 75, 10},
         inceptionResNetV2},
        {{"resnet-v2-50", "ResNet-V2-50", "A ResNet that normalises before its convolutions", {346, 346}, 32, 10},
         resNetV2With50Layers},
        {{"resnet-v2-152", "ResNet-V2-152", "The same design, three times as deep", {256, 256}, 32, 10},
         resNetV2With152Layers},
        {{"resnet-32-cifar",
          "ResNet-32 (CIFAR-10)",
          "Tiny layers, bound by the cost of starting them",
          {32, 32},
          8,
          128},
         resNet32Cifar},
        {{"darknet19", "Darknet-19", "YOLOv2's backbone, with two classes", {256, 256}, 32, 128}, darknet19},
        {{std::string(probeModel), "Probe", "Decides between a GPU's APIs", {28, 28}}, resNetProbe},
    };
    return all;
}

void checkLimits(const ModelInfo& info, Index batch, const ImageSize& size) {
    if (batch < 1 || batch > maxBatch) throw UsageError(fmt::format("the batch must be from 1 to {}", maxBatch));
    if (std::min(size.height, size.width) < info.smallestSide || std::max(size.height, size.width) > maxImageSide) {
        throw UsageError(
            fmt::format("{} takes images with sides from {} to {}", info.name, info.smallestSide, maxImageSide));
    }
    if (batch * size.height * size.width > maxPixelsPerBatch) {
        throw UsageError(fmt::format("a batch can have at most {} pixels", maxPixelsPerBatch));
    }
}

}  // namespace

std::vector<ModelInfo> builtInModels() {
    std::vector<ModelInfo> models;
    for (const Entry& entry : entries()) {
        if (entry.info.name != probeModel) models.push_back(entry.info);
    }
    return models;
}

Model buildModel(const Test& test) {
    const auto entry = std::ranges::find(entries(), test.model, [](const Entry& each) { return each.info.name; });
    if (entry == entries().end()) throw UsageError(fmt::format("unknown model '{}'", test.model));
    Model model{.size = test.size.value_or(entry->info.size)};
    checkLimits(entry->info, test.batch, model.size);

    Net net(model.graph, test.mode);
    const Shape shape{test.batch, model.size.height, model.size.width, 3};
    const Value images = source(model.graph, Op::input, "images", shape, {.deviation = 1});
    const Value logits = entry->logits(net, images);
    model.graph.outputs.push_back({Role::prediction, "logits", logits.id});
    model.layers = net.table();
    if (test.mode == Mode::training) {
        addClassifierTraining(
            model.graph,
            {.optimizer = test.optimizer, .rate = test.learningRate, .scaleLoss = test.precision == Precision::fp16});
    }
    return model;
}

}  // namespace tensordyno
