#include <gtest/gtest.h>

#include <cmath>

#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"
#include "engine/kernels/portable.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

// The counts of the networks in tf_cnn_benchmarks, AI Benchmark, TensorFlow's official models and Darknet.
TEST(Zoo, HasThePublishedCountsOfTheClassifiers) {
    const std::map<std::string, std::pair<Index, Index>> counts{
        {"alexnet", {61'842'345, 838'792'896}},
        {"vgg-16", {138'361'641, 15'470'268'416}},
        {"resnet-50", {25'559'081, 3'857'975'296}},
        {"resnet-152", {60'194'857, 11'282'417'664}},
        {"resnet-50-v1.5", {25'559'081, 4'089'186'304}},
        {"inception-v3", {23'819'401, 5'713'218'144}},
        {"inception-v4", {42'649'769, 12'253'976'160}},
        {"mobilenet-v2", {3'506'153, 300'775'552}},
        {"inception-resnet-v2", {55'814'729, 16'726'705'152}},
        {"resnet-v2-50", {25'570'409, 8'558'226'112}},
        {"resnet-v2-152", {60'238'953, 14'244'857'856}},
        {"resnet-32-cifar", {466'970, 69'386'880}},
        {"darknet19", {19'819'426, 3'579'969'536}},
    };

    for (const auto& [model, expected] : counts) {
        for (const Mode mode : {Mode::inference, Mode::training}) {
            const Description description = describeTest({.model = model, .mode = mode, .batch = 50});
            EXPECT_EQ(description.parameters, expected.first) << model;
            EXPECT_EQ(description.macs, 50 * expected.second) << model;
            // Training adds both gradients of every layer, except the first layer's data gradient.
            const Index macs =
                mode == Mode::training ? 3 * description.macs - description.layers[0].macs : description.macs;
            EXPECT_EQ(description.flops, 2 * macs) << model;
        }
    }
}

struct Counted {
    std::string model;
    Mode mode;
    Index batch;
    Sizes size;
    Index parameters;
    Index macs;
};

Description describeAndCompare(const Counted& row, Variant variant, Optimizer optimizer) {
    Description description = describeTest({.model = row.model,
                                            .mode = row.mode,
                                            .optimizer = optimizer,
                                            .batch = row.batch,
                                            .size = row.size,
                                            .variant = variant});
    EXPECT_EQ(description.parameters, row.parameters) << row.model;
    EXPECT_EQ(description.macs, row.macs) << row.model;
    return description;
}

// From the graphs of AI Benchmark 0.1.2, which promises to run in 4 GB, and its inference in 2 GB.
TEST(Zoo, HasAiBenchmarksCountsAndFitsItsMemory) {
    using enum Mode;
    const std::vector<Counted> rows{
        {"mobilenet-v2", inference, 50, {224, 224}, 3'506'153, 15'038'777'600},
        {"mobilenet-v2", training, 50, {224, 224}, 3'506'153, 15'038'777'600},
        {"inception-v3", inference, 20, {346, 346}, 23'819'401, 146'524'743'680},
        {"inception-v3", training, 20, {346, 346}, 23'819'401, 146'524'743'680},
        {"inception-v4", inference, 10, {346, 346}, 42'649'769, 156'206'243'840},
        {"inception-v4", training, 10, {346, 346}, 42'649'769, 156'206'243'840},
        {"inception-resnet-v2", inference, 10, {346, 346}, 55'814'729, 167'267'051'520},
        {"inception-resnet-v2", training, 8, {346, 346}, 55'814'729, 133'813'641'216},
        {"resnet-v2-50", inference, 10, {346, 346}, 25'570'409, 85'582'261'120},
        {"resnet-v2-50", training, 10, {346, 346}, 25'570'409, 85'582'261'120},
        {"resnet-v2-152", inference, 10, {256, 256}, 60'238'953, 142'448'578'560},
        {"resnet-v2-152", training, 10, {256, 256}, 60'238'953, 142'448'578'560},
        {"vgg-16", inference, 20, {224, 224}, 138'357'544, 309'405'286'400},
        {"vgg-16", training, 2, {224, 224}, 138'357'544, 30'940'528'640},
        {"srcnn", inference, 10, {512, 512}, 69'249, 181'277'818'880},
        {"srcnn", inference, 1, {1536, 1536}, 69'249, 163'150'036'992},
        {"srcnn", training, 10, {512, 512}, 69'249, 181'277'818'880},
        {"vgg-19-sr", inference, 10, {256, 256}, 668'227, 437'130'362'880},
        {"vgg-19-sr", inference, 1, {1024, 1024}, 668'227, 699'408'580'608},
        {"vgg-19-sr", training, 10, {224, 224}, 668'227, 334'677'934'080},
        {"srgan", inference, 10, {512, 512}, 1'558'531, 328'193'802'240},
        {"srgan", inference, 1, {1536, 1536}, 1'558'531, 295'374'422'016},
        {"srgan", training, 5, {512, 512}, 1'558'531, 164'096'901'120},
        {"dped", inference, 10, {256, 256}, 401'475, 261'976'227'840},
        {"dped", inference, 1, {1024, 1024}, 401'475, 419'161'964'544},
        {"dped", training, 15, {128, 128}, 401'475, 98'241'085'440},
        {"unet", inference, 4, {512, 512}, 31'043'651, 770'812'411'904},
        {"unet", inference, 1, {1024, 1024}, 31'043'651, 770'812'411'904},
        {"unet", training, 4, {256, 256}, 31'043'651, 192'703'102'976},
        {"spade", inference, 5, {128, 128}, 138'020'803, 370'212'310'016},
        {"spade", training, 1, {128, 128}, 138'020'803, 74'043'300'864},
        {"icnet", inference, 5, {1024, 1536}, 60, 109'213'086'720},
        {"icnet", training, 10, {1024, 1536}, 60, 218'426'173'440},
        {"pspnet", inference, 5, {720, 720}, 46'707'139, 1'816'557'660'160},
        {"pspnet", training, 1, {512, 512}, 46'707'139, 183'714'709'504},
        {"deeplab", inference, 2, {512, 512}, 42'721'356, 355'500'818'432},
        {"deeplab", training, 1, {384, 384}, 42'721'356, 99'984'605'184},
        {"pixel-rnn", inference, 50, {64, 64}, 48'867, 18'294'374'400},
        {"pixel-rnn", training, 10, {64, 64}, 48'867, 3'658'874'880},
        {"lstm-sentiment", inference, 100, Sizes::ofLength(1024), 5'429'250, 555'326'054'400},
        {"lstm-sentiment", training, 10, Sizes::ofLength(1024), 5'429'250, 55'532'605'440},
        {"gnmt", inference, 1, Sizes::ofLength(20), 281'798'657, 7'008'583'680},
    };
    for (const Counted& row : rows) {
        const Description description = describeAndCompare(row, Variant::aiBenchmark, Optimizer::adam);
        EXPECT_LT(description.memoryBytes, Index{row.mode == training ? 4 : 2} << 30) << row.model;
    }
}

// As tf_cnn_benchmarks, OpenNMT, torchvision and transformers have them.
TEST(Zoo, HasThePublishedCountsOfTheOtherModels) {
    constexpr Index words = 22;
    const std::vector<Counted> rows{
        {"ssd300", Mode::training, 1, {300, 300}, 19'972'534, 15'862'078'720},
        {"opennmt", Mode::training, 1, Sizes::ofLength(words), 58'121'320,
         words * (4'000'000 + 23'660'000 + 1000 * words)},
        {"vit-b16", Mode::training, 1, {224, 224}, 86'567'656, 17'563'828'224},
        {"bert-base", Mode::training, 1, Sizes::ofLength(128), 109'483'778, 11'174'217'216},
    };
    for (const Counted& row : rows) describeAndCompare(row, Variant::usual, Optimizer::sgd);
}

Sizes sizeWithSide(const ModelInfo& info, Index side) { return info.size.withEach(side); }

TEST(Zoo, EveryModelTakesItsSmallestSideAndNoLess) {
    for (const ModelInfo& info : builtInModels()) {
        const Mode mode = info.trains ? Mode::training : Mode::inference;
        EXPECT_NO_THROW(describeTest({.model = info.name, .mode = mode, .size = sizeWithSide(info, info.smallestSide)}))
            << info.name;
        for (const Index side : {info.smallestSide - 1, info.largestSide + 1})
            EXPECT_THROW(buildModel({.model = info.name, .size = sizeWithSide(info, side)}), UsageError) << info.name;
        if (info.size.isSequence()) continue;
        const Sizes odd{info.smallestSide + 3, 2 * info.smallestSide + 1};
        EXPECT_NO_THROW(buildModel({.model = info.name, .mode = mode, .batch = 3, .size = odd})) << info.name;
    }
}

Index stepsOf(const std::string& model, Mode mode, Sizes size) {
    return std::ssize(compileProgram(buildModel({.model = model, .mode = mode, .batch = 2, .size = size}).graph,
                                     Precision::fp16, kernels::compileOptions())
                          .steps);
}

// A time step is the recurrent product and one step for the whole cell, and as much again on the way back.
TEST(Zoo, RecurrentCellsAreFused) {
    for (const auto& [mode, perTimeStep] : {std::pair(Mode::inference, 2), std::pair(Mode::training, 4)}) {
        EXPECT_EQ(
            stepsOf("lstm-sentiment", mode, Sizes::ofLength(20)) - stepsOf("lstm-sentiment", mode, Sizes::ofLength(10)),
            10 * perTimeStep);
        constexpr Index scans = 14;
        EXPECT_EQ(stepsOf("pixel-rnn", mode, {4, 9}) - stepsOf("pixel-rnn", mode, {4, 8}), scans * perTimeStep);
    }
}

TEST(Zoo, RefusesWhatItCannotBuild) {
    EXPECT_THROW(buildModel({.model = "resnet-51"}), UsageError);
    EXPECT_THROW(buildModel({.model = "gnmt", .mode = Mode::training}), UsageError);
    EXPECT_THROW(buildModel({.model = "alexnet", .variant = Variant::aiBenchmark}), UsageError);
    EXPECT_THROW(buildModel({.model = "bert-base", .size = Sizes{32, 32}}), UsageError);
    for (const Index batch : {Index{0}, Index{-2}, Index{1'000'000'000'000}})
        EXPECT_THROW(buildModel({.model = "alexnet", .batch = batch}), UsageError);
    EXPECT_THROW(buildModel({.model = "vgg-16", .batch = maxBatch, .size = Sizes{maxImageSide, maxImageSide}}),
                 UsageError);
}

// Zeros run faster than real data, and huge values overflow in 16 bits.
TEST(Zoo, ActivationsStayNearOneAtEveryDepth) {
    // In a smaller picture, SSD's last windows would lie mostly on padding. The others are slow in float64.
    const std::map<std::string, Index> sides{
        {"ssd300", 160}, {"spade", 16}, {"pixel-rnn", 16}, {"vgg-19-sr", 32}, {"unet", 32}};
    for (const ModelInfo& info : builtInModels()) {
        if (info.size.isSequence()) continue;
        const Index side = sides.contains(info.name) ? sides.at(info.name) : std::max<Index>(info.smallestSide, 64);
        Graph graph = lower(buildModel({.model = info.name, .size = Sizes{side, side}}).graph);
        graph.outputs.clear();
        graph.updates.clear();
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (graph[id].op == Op::clamp) graph.outputs.push_back({.node = id});
        }
        for (const auto& [id, value] : evaluateGraph(graph)) {
            const double rms = summarise(value).norm / std::sqrt(static_cast<double>(elementsOf(graph[id].shape)));
            EXPECT_TRUE(rms > 0.05 && rms < 10) << info.name << ", " << graph[id].scope.layer << ": " << rms;
        }
    }
}

}  // namespace
}  // namespace tensordyno
