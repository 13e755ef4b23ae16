#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "engine/formats/darknet/network.h"
#include "engine/formats/default_loss.h"
#include "engine/graph/evaluation.h"
#include "engine/measure/benchmark.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "engine/system/files.h"
#include "tests/engine/devices.h"
#include "tests/engine/formats/fuzzing.h"

namespace tensordyno::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr auto head = "[net]\nbatch=8\nsubdivisions=4\nwidth=12\nheight=8\nchannels=3\n";

const std::string detector = std::string(head) + R"(
[convolutional]
batch_normalize=1
filters=8
size=3
pad=1
activation=mish

[route]
layers=-1
groups=2
group_id=1

[convolutional]
batch_normalize=1
filters=8
size=1
activation=leaky

[shortcut]
from=-3
activation=linear

[maxpool]
size=2
stride=2

[maxpool]
size=2
stride=1

[upsample]
stride=2

[route]
layers=-1,0

[convolutional]
filters=14
size=1
activation=linear

[yolo]
mask=0,1
classes=2
scale_x_y=1.1
)";

/// Every kind of section that the detector lacks.
const std::string medley = std::string(head) + R"(
[crop]
crop_width=8
crop_height=8
[batchnorm]
[convolutional]
filters=8
size=3
pad=1
batch_normalize=1
activation=ramp
[convolutional]
filters=8
size=3
pad=1
batch_normalize=1
activation=elu
[convolutional]
share_index=-1
filters=8
size=3
pad=1
stride=2
dilation=2
batch_normalize=1
activation=hard_mish
[shortcut]
from=2
weights_type=per_channel
weights_normalization=softmax
[implicit]
filters=8
mean=1
[scale_channels]
from=-2
[activation]
activation=logistic
[sam]
from=-2
[reorg]
stride=2
[reorg3d]
stride=2
reverse=1
[local_avgpool]
size=3
stride=1
[local]
filters=20
size=3
pad=1
activation=gelu
[gaussian_yolo]
num=2
classes=1
[route]
layers=-2
[region]
num=2
classes=5
softmax=1
[route]
layers=-2
[maxpool]
size=2
stride=2
antialiasing=1
[connected]
output=28
activation=linear
[detection]
side=2
classes=2
coords=4
softmax=1
)";

std::string replaced(const std::string& text, const char* pattern, const char* by) {
    return std::regex_replace(text, std::regex(pattern), by);
}

class Darknet : public ::testing::Test {
protected:
    tensordyno::Test testOf(const std::string& text, Mode mode = Mode::inference, const char* name = "net.CFG") const {
        const std::filesystem::path path = folder_.path / name;
        std::ofstream(path, std::ios::binary) << text;
        const ModelInfo info = inspectModelFile({utf8FromPath(path)});
        return {
            .model = info.name, .mode = mode, .batch = info.defaultBatch, .rule = {.iterations = 3}, .file = info.file};
    }

    std::vector<LayerInfo> layersOf(const std::string& text) const { return describeTest(testOf(text)).layers; }

    void expectRefusal(const std::string& text, const std::string& reason) const {
        EXPECT_THAT([&] { layersOf(text); },
                    ThrowsMessage<ModelError>(AllOf(HasSubstr("net.CFG: "), HasSubstr(reason))));
    }

private:
    TemporaryFolder folder_;
};

TEST_F(Darknet, EachSectionIsALayer) {
    const std::vector<LayerInfo> layers = layersOf(detector);
    std::vector<Shape> shapes;
    std::ranges::transform(layers, std::back_inserter(shapes), &LayerInfo::shape);
    EXPECT_EQ(shapes, (std::vector<Shape>{{2, 8, 12, 8},
                                          {2, 8, 12, 4},
                                          {2, 8, 12, 8},
                                          {2, 8, 12, 8},
                                          {2, 4, 6, 8},
                                          {2, 4, 6, 8},
                                          {2, 8, 12, 8},
                                          {2, 8, 12, 16},
                                          {2, 8, 12, 14},
                                          {2, 8, 12, 14}}));
    EXPECT_EQ(layers[0].parameters, 8 * 27 + 2 * 8);
    EXPECT_EQ(layers[0].macs, 2 * 8 * 12 * 8 * 27);
    EXPECT_EQ(layers[8].parameters, 14 * 16 + 14);
}

TEST_F(Darknet, Darknet19HasThePublishedTotals) {
    std::string text = "[net]\nwidth=224\nheight=224\n";
    for (const int filters : {32,  0,    64,  0,    128, -64, 128,  0,    256,  -128, 256, 0,
                              512, -256, 512, -256, 512, 0,   1024, -512, 1024, -512, 1024}) {
        text += filters == 0
                    ? "[maxpool]\nsize=2\nstride=2\n"
                    : fmt::format("[convolutional]\nbatch_normalize=1\nfilters={}\nsize={}\npad=1\nactivation=leaky\n",
                                  std::abs(filters), filters > 0 ? 3 : 1);
    }
    const Description description = describeTest(
        testOf(text + "[convolutional]\nfilters=1000\nsize=1\nactivation=linear\n[avgpool]\n[softmax]\n[cost]\n"));
    EXPECT_EQ(description.layers.size(), 27);
    EXPECT_EQ(description.parameters, 20'842'376);
    EXPECT_NEAR(static_cast<double>(description.flops), 5.582e9, 0.0005e9);
}

TEST_F(Darknet, YoloSquashesAllButTheSizes) {
    const auto outputOf = [&](const std::string& text) {
        const Graph graph = lower(buildModel(testOf(text)).graph);
        return std::move(evaluateGraph(graph).at(graph.outputs.at(0).node));
    };
    const HostTensor boxes = outputOf(detector);
    const HostTensor raw = outputOf(detector.substr(0, detector.find("[yolo]")));
    for (Index channel = 0; channel < 14; ++channel) {
        const double squashed = 1 / (1 + std::exp(-raw.at(5, channel)));
        const double expected = channel % 7 < 2   ? 1.1 * squashed - 0.05
                                : channel % 7 < 4 ? raw.at(5, channel)
                                                  : squashed;
        EXPECT_NEAR(boxes.at(5, channel), expected, 1e-6) << channel;
    }
}

TEST_F(Darknet, RunsAndTrains) {
    for (const Mode mode : {Mode::inference, Mode::training}) {
        for (Device* device : {&cpuDevice(), &softwareDevice()}) {
            Bench bench(*device);
            bench.context.tuningBudgetS = 0;
            for (const std::string& text : {detector, medley}) {
                const Result result = runBenchmark(bench.context, testOf(text, mode));
                ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
                EXPECT_TRUE(mode == Mode::inference || result.loss.back() < result.loss.front());
            }
        }
    }
}

TEST_F(Darknet, FilesAsPeopleEditThemReadTheSame) {
    const std::vector<LayerInfo> clean = layersOf(detector);
    for (const std::string& text :
         {replaced(detector, "\n", "\r\n"), replaced(detector, "\n", "\r"), "\xef\xbb\xbf" + detector,
          "My detector\n\n" + detector, replaced(detector, "([=,])", " \t$1 "),
          replaced(detector, "\n", "  # size=9\n; [lstm]\n"), replaced(detector, "\n", "\n\n  "),
          replaced(detector, "\\]\n", "]\nmosaic=1\npolicy=steps\n"),
          replaced(replaced(detector, "filters", "Filters"), "route", "ROUTE"), replaced(detector, "-1,0", "-1,0,"),
          replaced(detector, "=(.*)", "=\"$1\""), detector.substr(0, detector.size() - 1)})
        EXPECT_EQ(layersOf(text), clean) << text;
}

TEST_F(Darknet, NotepadsEndingOpens) {
    const std::vector<LayerInfo> layers = describeTest(testOf(detector, Mode::inference, "net.cfg.TXT")).layers;
    EXPECT_EQ(layers, layersOf(detector));
}

TEST_F(Darknet, TheFirstOfTwoValuesCountsAndTheOtherIsNamed) {
    const std::string twice = replaced(detector, "filters=14", "filters=14\nfilters=21\nfilters=14");
    EXPECT_EQ(layersOf(twice), layersOf(detector));
    EXPECT_THAT(buildModel(testOf(twice)).notes, ::testing::ElementsAre(HasSubstr("Ignored: filters in line 46.")));
}

TEST_F(Darknet, OnlyConvolutionsCountAsFlops) {
    const Description description =
        describeTest(testOf(std::string(head) + "[conv]\nfilters=4\nstride=2\nantialiasing=1\n[local]\nfilters=2\n"
                                                "[connected]\noutput=5\n"));
    EXPECT_EQ(description.flops, 2 * (2 * 8 * 12) * 4 * 3);
    EXPECT_EQ(description.parameters, (4 * 3 + 4) + 4 * 6 * (2 * 4 + 2) + (4 * 6 * 2 * 5 + 5));
}

TEST_F(Darknet, SectionsThatDoNotFitTheirInputSayWhy) {
    for (const auto& [sections, reason] : std::vector<std::pair<std::string, std::string>>{
             {"[crop]\ncrop_height=9", "line 7: layer 0 [crop]: a 9x1 crop does not fit a 8x12 map"},
             {"[reorg]\nstride=2", "3 channels are no multiple"},
             {"[reorg3d]\nstride=3", "a stride of 3 does not divide a 8x12 map"},
             {"[reorg]\nstride=1000000\nreverse=1", "3 channels are no multiple"},
             {"[region]\nnum=5", "need filters=125 before it"},
             {"[gaussian_yolo]\nclasses=1", "need filters=10 before it"},
             {"[detection]\nside=1000000\nnum=1000000\ncoords=1000000", "and not 288 values"},
             {"[softmax]\ngroups=5", "5 groups do not divide its 288 values"},
             {"[softmax]\ntemperature=0", "temperature must be positive"},
             {"[local]\nsize=5\npad=1", "pad=1 needs size=3"},
             {"[local]\nsize=100001\npad=50000", "size can be at most 32"},
             {"[maxpool]\nmaxpool_depth=1\nout_channels=2", "does not divide its 3 channels"},
             {"[conv]\n[conv]\nshare_index=0", "cannot share the weights of layer 0"},
             {"[conv]\nshare_index=0", "line 8: layer 0 refers to layer 0"},
             {"[conv]\n[conv]\nstride_x=2\n[shortcut]\nfrom=0", "not in one ratio"},
             {"[conv]\n[shortcut]\nfrom=0\nweights_type=all", "line 10: weights_type must be"},
             {"[conv]\n[avgpool]\n[sam]\nfrom=0", "the layer before it must give"},
             {"[conv]\n[scale_channels]\nfrom=0", "the layer before it must give"}})
        expectRefusal(head + sections, reason);
}

TEST_F(Darknet, AllThatIsLackedIsNamedAtOnce) {
    expectRefusal(std::string(head) + "[crnn]\n[convolutional]\nactivation=stair\nxnor=1\n[lstm]\n",
                  "not supported: [crnn] in line 7, [lstm] in line 11, activation=stair in line 9, xnor in line 10");
}

TEST_F(Darknet, FaultsNameTheirLine) {
    expectRefusal(replaced(detector, "from=-3", "from=-4"), "line 27: layer 3 refers to layer -1");
    expectRefusal(replaced(detector, "-1,0", "-1,7"), "line 42: layer 7 refers to layer 7");
    expectRefusal(replaced(detector, "-1,0", "-1,4"), "line 41: layer 7 [route]");
    expectRefusal(replaced(detector, "filters=14", "filters=15"), "need filters=14 before it");
    expectRefusal(replaced(detector, "filters=14", "filters=99999999999"), "line 45: filters");
    expectRefusal(replaced(detector, "size=3", "size 3"), "line 11: 'size3' is neither");
    expectRefusal(replaced(detector, "width=12", "width=99999"), "line 1: an image's sides");
    expectRefusal(replaced(detector, "width=12\n", ""), "line 1: [net] needs width");
    expectRefusal(head, "no layers");
    expectRefusal("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
    expectRefusal(detector + std::string(1 << 20, '\n'), "the limit is");
}

TEST_F(Darknet, AFileThatHasChangedIsNotTakenForTheEarlierOne) {
    const tensordyno::Test earlier = testOf(detector);
    EXPECT_NE(testOf(replaced(detector, "mish", "leaky")).model, earlier.model);
    const Result result = runBenchmark(Bench(cpuDevice()).context, earlier);
    EXPECT_EQ(result.status, Status::cancelled);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("has changed"));
}

std::string damaged(Dice& dice) {
    static const std::vector<std::string> keys{
        "size",    "stride", "stride_x",     "filters",     "groups",  "group_id",    "dilation", "padding",
        "pad",     "layers", "from",         "output",      "classes", "probability", "channels", "scale",
        "reverse", "extra",  "antialiasing", "share_index", "num",     "side",        "atoms",    "maxpool_depth"};
    static const std::vector<std::string> sections{
        "[connected]",     "[avgpool]", "[softmax]", "[dropout]", "[upsample]", "[maxpool]",  "[cost]",
        "[convolutional]", "[reorg]",   "[reorg3d]", "[local]",   "[crop]",     "[implicit]", "[local_avgpool]"};
    std::vector<std::string> lines;
    std::vector texts{detector, detector.substr(0, detector.find("[shortcut]")), medley};
    std::istringstream stream(dice.pick(texts));
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    for (Index left = 1 + dice.below(3); left > 0; --left) {
        std::string& line = dice.pick(lines);
        const Index kind = dice.below(6);
        const std::string number = std::to_string(dice.awkwardNumber());
        if (kind == 0) line = line.substr(0, line.find('=') + 1) + number;
        if (kind == 1) line.clear();
        if (kind == 2) line += "\n" + dice.pick(sections);
        if (kind == 3 && !line.empty()) dice.pick(line) = static_cast<char>(dice.below(256));
        if (kind > 3) line += "\n" + dice.pick(keys) + "=" + number;
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

/// TENSORDYNO_FUZZ_ROUNDS makes it longer.
TEST(DarknetFuzz, DamagedFilesAreRefusedOrRun) {
    const char* wish = std::getenv("TENSORDYNO_FUZZ_ROUNDS");
    const Index rounds = wish == nullptr ? 500 : std::stoll(wish);
    Index accepted = 0;
    for (Index seed = 0; seed < rounds; ++seed) {
        Dice dice(seed);
        const std::string text = damaged(dice);
        SCOPED_TRACE(text);
        const auto build = [&, mode = dice.below(2) == 0 ? Mode::training : Mode::inference](Model& model) {
            const std::vector<darknet::Section> sections = darknet::parseCfg(text);
            darknet::requireSupported(sections);
            Net net(model.graph, mode, Variant::usual);
            const Batch batch = darknet::batchOf(sections);
            const std::vector<Value> outputs = darknet::buildNetwork(net, sections, batch, model.notes);
            if (mode == Mode::training) addTraining(defaultLoss(model, outputs, batch.count), {});
        };
        EXPECT_NO_THROW(accepted += isAcceptedAndRuns(build) ? 1 : 0);
    }
    EXPECT_GT(accepted, rounds / 10);
    EXPECT_LT(accepted, rounds * 9 / 10);
}

}  // namespace
}  // namespace tensordyno::testing
