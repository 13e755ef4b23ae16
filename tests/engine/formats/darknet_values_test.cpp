// What sections compute, on values that are small enough to follow. All lists are in Darknet's order: channel after
// channel, and row after row.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "engine/formats/darknet/network.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/fill.h"
#include "engine/graph/lower.h"

namespace tensordyno::testing {
namespace {

using Numbers = std::vector<double>;

struct Image {
    Index channels = 1;
    Index height = 1;
    Index width = 1;
    Numbers values;
};

/// 0, 1, 2, ...
Image counting(Index channels, Index height, Index width) {
    Numbers values(channels * height * width);
    std::iota(values.begin(), values.end(), 0);
    return {channels, height, width, values};
}

/// The weights are given by name, in the order in which the graph holds them.
Numbers outputOf(const Image& image, const std::string& layers, const std::map<std::string, Numbers>& weights = {}) {
    Graph built;
    Net net(built, Mode::inference, Variant::usual);
    std::vector<std::string> notes;
    // A width of 1 would otherwise mean a sequence.
    const Sizes size = image.width == 1 ? Sizes(2, 2).withEach(1) : Sizes(image.height, image.width);
    darknet::buildNetwork(net, darknet::parseCfg(fmt::format("[net]\nchannels={}\n{}", image.channels, layers)),
                          {1, size}, notes);
    const Graph graph = lower(built);
    KnownValues given;
    const auto give = [&](const std::string& name, const std::function<double(Index, Index)>& valueOf) {
        const NodeId id = graph.findSource(name).value();
        given.emplace(id, fillTensor(Layout::dense(DataType::float32, graph[id].shape), {.given = valueOf}, name));
    };
    give("images",
         [&](Index pixel, Index channel) { return image.values.at(channel * image.height * image.width + pixel); });
    for (const auto& [name, values] : weights) {
        const Index channels = channelsOf(graph[graph.findSource(name).value()].shape);
        give(name, [&](Index row, Index channel) { return values.at(row * channels + channel); });
    }
    const NodeId output = graph.outputs.at(0).node;
    const HostTensor result = std::move(evaluateGraph(graph, std::move(given)).at(output));
    Numbers values;
    for (Index channel = 0; channel < channelsOf(graph[output].shape); ++channel) {
        for (Index row = 0; row < rowsOf(graph[output].shape); ++row) values.push_back(result.at(row, channel));
    }
    return values;
}

auto are(const Numbers& expected) { return ::testing::Pointwise(::testing::DoubleNear(1e-5), expected); }

const double ln3 = std::log(3);  // whose sigmoid is 0.75

TEST(DarknetValues, Activations) {
    const double below = std::exp(-1) - 1;
    for (const auto& [name, expected] : std::map<std::string, Numbers>{{"ramp", {-0.1, 2.2}},
                                                                       {"relie", {-0.01, 2}},
                                                                       {"hardtan", {-1, 1}},
                                                                       {"loggy", {std::tanh(-0.5), std::tanh(1)}},
                                                                       {"elu", {below, 2}},
                                                                       {"selu", {1.0507 * 1.6732 * below, 2.1014}},
                                                                       {"gelu", {-0.158808, 1.954598}},
                                                                       {"hard_mish", {-0.5, 2}}})
        EXPECT_THAT(outputOf({2, 1, 1, {-1, 2}}, "[activation]\nactivation=" + name), are(expected)) << name;
}

TEST(DarknetValues, CropTakesTheCentre) {
    const std::string crop = "[crop]\ncrop_height=1\ncrop_width=2\n";
    EXPECT_THAT(outputOf(counting(1, 3, 5), crop), are({11, 13}));
    EXPECT_THAT(outputOf(counting(1, 3, 5), crop + "noadjust=1"), are({6, 7}));
}

TEST(DarknetValues, ReorgScramblesAndReorg3dDoesNot) {
    const Numbers scrambled{0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15};
    EXPECT_THAT(outputOf(counting(4, 2, 2), "[reorg]\nstride=2"), are(scrambled));
    EXPECT_THAT(outputOf({16, 1, 1, scrambled}, "[reorg3d]\nstride=2\nreverse=1"), are(counting(4, 2, 2).values));
    const Numbers blocks{0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15};
    EXPECT_THAT(outputOf(counting(2, 2, 4), "[reorg3d]\nstride=2"), are(blocks));
    EXPECT_THAT(outputOf({8, 1, 2, blocks}, "[reorg]\nstride=2\nreverse=1"), are(counting(2, 2, 4).values));
    EXPECT_THAT(outputOf(counting(4, 2, 2), "[reorg3d]\nstride=2"),
                are({0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}));
    EXPECT_THAT(outputOf(counting(2, 1, 2), "[reorg]\nextra=1"), are({0, 1, 2, 3, 0}));
}

TEST(DarknetValues, Pools) {
    EXPECT_THAT(outputOf(counting(1, 3, 3), "[local_avgpool]\nsize=2\nstride=2"), are({2, 3.5, 6.5, 8}));
    EXPECT_THAT(outputOf({4, 1, 1, {5, 1, 2, 3}}, "[maxpool]\nmaxpool_depth=1\nout_channels=2"), are({5, 3}));
}

TEST(DarknetValues, AntialiasingBlursWithTheStride) {
    const std::string pool = "[maxpool]\nsize=1\nstride=2\nantialiasing=";
    EXPECT_THAT(outputOf(counting(1, 2, 4), pool + "1"), are({15.0 / 16, 40.0 / 16}));
    EXPECT_THAT(outputOf(counting(1, 2, 4), pool + "2"), are({2.5, 4.5}));
}

TEST(DarknetValues, ShortcutsSampleOrSpreadTheOtherMap) {
    const std::string halved = "[empty]\n[maxpool]\nsize=2\nstride=2\n";
    EXPECT_THAT(outputOf(counting(1, 2, 4), halved + "[shortcut]\nfrom=0"), are({5 + 0, 7 + 2}));
    EXPECT_THAT(outputOf(counting(1, 3, 3), halved + "[shortcut]\nfrom=0"), are({4 + 0, 5 + 1, 7 + 3, 8 + 4}));
    EXPECT_THAT(outputOf(counting(1, 2, 4), halved + "[route]\nlayers=0\n[shortcut]\nfrom=1"),
                are({0 + 5, 1, 2 + 7, 3, 4, 5, 6, 7}));
    EXPECT_THAT(outputOf(counting(1, 2, 4), halved + "[route]\nlayers=1,1\n[shortcut]\nfrom=0"), are({5, 9, 5, 7}));
}

TEST(DarknetValues, WeightedShortcuts) {
    const Image image{2, 1, 1, {-2, 4}};
    const std::string sum = "[empty]\n[activation]\nactivation=relu\n[shortcut]\nfrom=0\nweights_type=";
    EXPECT_THAT(outputOf(image, sum + "per_feature", {{"layer2.weight0", {2}}, {"layer2.weight1", {3}}}),
                are({-6, 20}));
    const std::map<std::string, Numbers> weights{{"layer2.weight0", {1, -1}}, {"layer2.weight1", {3, 2}}};
    EXPECT_THAT(outputOf(image, sum + "per_channel\nweights_normalization=relu", weights),
                are({-6 / 4.0001, 8 / 2.0001}));
    EXPECT_THAT(outputOf(image, sum + "per_channel\nweights_normalization=softmax", weights),
                are({-2 / (1.0001 + std::exp(-2)), 4 * (1 + std::exp(-3)) / (1.0001 + std::exp(-3))}));
}

TEST(DarknetValues, Scalings) {
    const Image image = counting(2, 1, 2);
    EXPECT_THAT(outputOf(image, "[empty]\n[sam]\nfrom=0"), are({0, 1, 4, 9}));
    EXPECT_THAT(outputOf(image, "[empty]\n[avgpool]\n[scale_channels]\nfrom=0"), are({0, 0.5, 5, 7.5}));
    EXPECT_THAT(outputOf(image, "[empty]\n[maxpool]\nmaxpool_depth=1\n[scale_channels]\nfrom=0\nscale_wh=1"),
                are({0, 3, 4, 9}));
    EXPECT_THAT(
        outputOf(image, "[empty]\n[implicit]\nfilters=2\n[scale_channels]\nfrom=0", {{"layer1.weight", {2, -1}}}),
        are({0, 2, -2, -3}));
}

TEST(DarknetValues, LocalLayersHaveFiltersForEachPlace) {
    EXPECT_THAT(outputOf(counting(1, 2, 3), "[local]\nsize=2\nactivation=linear",
                         {{"layer0.weight", {1, 2, 3, 4, 0, -1, 0, 1}}, {"layer0.bias", {10, 20}}}),
                are({2 + 9 + 16 + 10, -2 + 5 + 20}));
}

TEST(DarknetValues, ADilatedConvolutionStrides) {
    EXPECT_THAT(outputOf(counting(1, 3, 3), "[conv]\nsize=3\npad=1\nstride=2\ndilation=2\nactivation=linear",
                         {{"layer0.weight", {0, 0, 0, 0, 1, 2, 0, 0, 3}}, {"layer0.bias", {0}}}),
                are({0 + 2 * 2 + 3 * 8, 2, 6 + 2 * 8, 8}));
}

TEST(DarknetValues, ConvolutionsShareWeights) {
    const std::string conv = "[conv]\nactivation=linear\n";
    const std::string borrower = conv + "share_index=-1\n";
    EXPECT_THAT(outputOf({1, 1, 1, {1}}, conv + borrower + borrower, {{"layer0.weight", {2}}, {"layer0.bias", {1}}}),
                are({15}));
}

TEST(DarknetValues, SoftmaxHasGroupsAndATemperature) {
    EXPECT_THAT(outputOf({2, 1, 2, {0, 2 * ln3, 1, 1}}, "[softmax]\ngroups=2\ntemperature=2"),
                are({0.25, 0.75, 0.5, 0.5}));
}

TEST(DarknetValues, Heads) {
    const auto filled = [](Index channels) { return Image{channels, 1, 1, Numbers(channels, ln3)}; };
    EXPECT_THAT(outputOf(filled(6), "[yolo]\nclasses=1\nnew_coords=1\nscale_x_y=2"),
                are({2 * ln3 - 0.5, 2 * ln3 - 0.5, ln3, ln3, ln3, ln3}));
    EXPECT_THAT(outputOf(filled(10), "[Gaussian_yolo]\nclasses=1\nscale_x_y=2"),
                are({1, 0.75, 1, 0.75, ln3, 0.75, ln3, 0.75, 0.75, 0.75}));
    EXPECT_THAT(
        outputOf({14, 1, 1, {1, 2, 3, 4, 0, 0, ln3, 5, 6, 7, 8, ln3, 2, 2}}, "[region]\nnum=2\nclasses=2\nsoftmax=1"),
        are({1, 2, 3, 4, 0.5, 0.25, 0.75, 5, 6, 7, 8, 0.75, 0.5, 0.5}));
    EXPECT_THAT(outputOf({4, 1, 1, {0, ln3, 2, 3}}, "[detection]\nside=1\nclasses=2\nsoftmax=1"),
                are({0.25, 0.75, 2, 3}));
}

}  // namespace
}  // namespace tensordyno::testing
