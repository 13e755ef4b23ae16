#include "engine/models/catalog.h"

#include "engine/core/protocol.h"
#include "engine/core/result.h"
#include "engine/models/families.h"

namespace tensordyno {

namespace {

constexpr Ending soft = Ending::softmax;
constexpr Variant ai = Variant::aiBenchmark;

// Name, title, summary, size, smallest side, default batch; and where they are unusual, ModelInfo's further fields.
std::vector<CatalogEntry> classifiersAndDetectors() {
    return {
        {{"alexnet", "AlexNet", "Five convolutions and three large fully connected layers", {227, 227}, 67, 512},
         classification(alexNet)},
        {{"vgg-16", "VGG-16", "Wide 3x3 convolutions, bound by arithmetic", {224, 224}, 32, 64},
         classification(vgg16),
         ai},
        {{"resnet-50", "ResNet-50", "The usual yardstick: 50 layers with shortcuts", {224, 224}, 32, 64},
         classification(resNet50)},
        {{"resnet-50-v1.5", "ResNet-50 v1.5", "The ResNet-50 of torchvision, NVIDIA and MLPerf", {224, 224}, 32, 64},
         classification(resNet50Version15)},
        {{"resnet-152", "ResNet-152", "The same design, three times as deep", {224, 224}, 32, 32},
         classification(resNet152)},
        {{"inception-v3", "Inception-V3", "Parallel branches of many small shapes", {299, 299}, 75, 32},
         classification(inceptionV3, soft),
         ai},
        {{"inception-v4", "Inception-V4", "A deeper and wider Inception", {299, 299}, 75, 32},
         classification(inceptionV4, soft),
         ai},
        {{"mobilenet-v2", "MobileNet-V2", "Depthwise convolutions, bound by memory", {224, 224}, 32, 50},
         classification(mobileNetV2),
         ai},
        {{"inception-resnet-v2", "Inception-ResNet-V2", "Inception's branches with shortcuts", {346, 346}, 75, 10},
         classification(inceptionResNetV2, soft),
         ai},
        {{"resnet-v2-50", "ResNet-V2-50", "A ResNet that normalises before its convolutions", {346, 346}, 32, 10},
         classification(resNetV2With50Layers, soft),
         ai},
        {{"resnet-v2-152", "ResNet-V2-152", "The same design, three times as deep", {256, 256}, 32, 10},
         classification(resNetV2With152Layers, soft),
         ai},
        {{"resnet-32-cifar",
          "ResNet-32 (CIFAR-10)",
          "Tiny layers, bound by the cost of starting them",
          {32, 32},
          8,
          128},
         classification(resNet32Cifar)},
        {{"darknet19", "Darknet-19", "YOLOv2's backbone, with two classes", {256, 256}, 32, 128},
         classification(darknet19)},
        {{"ssd300", "SSD300", "Finds objects; its loss picks the hardest mistakes", {300, 300}, 32, 32}, ssd300},
        {{"vit-b16", "ViT-B/16", "A transformer on the patches of an image", {224, 224}, 16, 32, 1024},
         classification(visionTransformer)},
        {{"bert-base", "BERT-base", "A transformer that classifies text", Sizes::ofLength(128), 2, 32, 512,
          "sequences/s"},
         bertBase},
    };
}

std::vector<CatalogEntry> pictureMakers() {
    return {
        {{"srcnn", "SRCNN 9-5-5", "Sharpens pictures with three wide convolutions", {512, 512}, 8, 10},
         pictureToPicture(srcnn),
         ai},
        {{"vgg-19-sr", "VGG-19 Super-Res", "Twenty convolutions at full resolution", {256, 256}, 8, 10},
         pictureToPicture(vgg19SuperResolution),
         ai},
        {{"srgan", "ResNet-SRGAN", "Residual blocks that enlarge a picture fourfold", {512, 512}, 8, 10},
         pictureToPicture(srgan),
         ai},
        {{"dped", "ResNet-DPED", "Enhances photographs, with instance norm", {256, 256}, 8, 10},
         pictureToPicture(dped),
         ai},
        {{"unet", "U-Net", "Segments pictures, down and up with long shortcuts", {512, 512}, 32, 4},
         pictureToPicture(uNet),
         ai},
        {{"spade", "Nvidia-SPADE", "Paints a picture from a map; heavy 5x5 convolutions", {128, 128}, 8, 5, 512},
         pictureToPicture(spade),
         ai},
        {{"icnet", "ICNet", "Segments large pictures, bound by memory", {1024, 1536}, 32, 5},
         pictureToPicture(icNet),
         ai},
        {{"pspnet", "PSPNet", "Segments with dilated convolutions and a pyramid of pools", {720, 720}, 16, 5},
         pictureToPicture(pspNet),
         ai},
        {{"deeplab", "DeepLab", "Segments with a dilated ResNet-101", {512, 512}, 16, 2},
         pictureToPicture(deepLab),
         ai},
        {{"pixel-rnn", "Pixel-RNN", "Thousands of tiny recurrent steps across a picture", {64, 64}, 4, 50, 256},
         pictureToPicture(pixelRnn),
         ai},
    };
}

std::vector<CatalogEntry> recurrentTextModels() {
    return {
        {{"lstm-sentiment", "LSTM-Sentiment", "One wide LSTM over a long sequence", Sizes::ofLength(1024), 2, 100, 4096,
          "sequences/s"},
         lstmSentiment,
         ai},
        {{"gnmt", "GNMT-Translation", "Translates word by word, bound by reading its weights", Sizes::ofLength(20), 2,
          1, 100, "sentences/s", false, false},
         gnmt,
         ai},
        {{"opennmt", "OpenNMT", "Two LSTM layers each way, with attention", Sizes::ofLength(22), 2, 64, 200,
          "source tokens/s", true},
         openNmt,
         Variant::small},
    };
}

ModelInfo pictureModel(ModelInfo info, std::int64_t sideMultiple) {
    constexpr std::int64_t largestSide = 2048;
    info.smallestSide = info.sideMultiple = sideMultiple;
    info.largestSide = largestSide;
    info.trains = false;
    info.prefersHalves = true;
    return info;
}

ModelInfo speechModel(std::string name, std::string title, std::string summary) {
    constexpr std::int64_t seconds = 30;
    return {.name = std::move(name),
            .title = std::move(title),
            .summary = std::move(summary),
            .size = Sizes::ofLength(seconds),
            .largestSide = seconds,
            .unit = std::string(audioUnit),
            .countsTokens = true,
            .trains = false,
            .steps = 128,
            .prefersHalves = true};
}

}  // namespace

const std::vector<CatalogEntry>& generativeEntries() {
    static const std::vector<CatalogEntry> all{
        {pictureModel({.name = "stable-diffusion-1.5",
                       .title = "Stable Diffusion 1.5",
                       .summary = "Makes a picture from a description; in fp16 it fits a 4 GB card",
                       .size = {512, 512},
                       .steps = 20},
                      64),
         stableDiffusion, Variant::small},
        {pictureModel({.name = "sdxl-unet",
                       .title = "SDXL UNet",
                       .summary = "One of the 20 or so steps that make a large picture; in fp16 it fits an 8 GB card",
                       .size = {1024, 1024},
                       .unit = "steps/s"},
                      32),
         sdxlUNet, Variant::small},
        {speechModel("whisper-base", "Whisper base", "Turns speech into text, quickly enough for live captions"),
         whisperBase, Variant::small},
        {speechModel("whisper-small", "Whisper small", "Turns speech into text with fewer mistakes, as for subtitles"),
         whisperSmall, Variant::small},
        {{.name = "gpt-2",
          .title = "GPT-2",
          .summary = "Stands for training or fine-tuning a language model of your own",
          .size = Sizes::ofLength(1024),
          .smallestSide = 2,
          .defaultBatch = 4,
          .largestSide = 1024,
          .unit = "tokens/s",
          .countsTokens = true,
          .prefersHalves = true,
          .optimizer = Optimizer::adamw},
         gpt2,
         Variant::small},
    };
    return all;
}

const std::vector<CatalogEntry>& catalogEntries() {
    static const std::vector<CatalogEntry> all = [] {
        std::vector<CatalogEntry> entries;
        for (const auto& group : {classifiersAndDetectors(), pictureMakers(), recurrentTextModels()})
            entries.insert(entries.end(), group.begin(), group.end());
        entries.push_back({{std::string(probeModel), "Probe", "Decides between a GPU's APIs", {28, 28}},
                           classification(resNetProbe)});
        return entries;
    }();
    return all;
}

}  // namespace tensordyno
