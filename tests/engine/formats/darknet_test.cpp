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

std::string replaced(const std::string& text, const char* pattern, const char* by) {
    return std::regex_replace(text, std::regex(pattern), by);
}

class Darknet : public ::testing::Test {
protected:
    tensordyno::Test testOf(const std::string& text, Mode mode = Mode::inference) const {
        const std::filesystem::path path = folder_.path / "net.CFG";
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
            const Result result = runBenchmark(bench.context, testOf(detector, mode));
            ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
            EXPECT_TRUE(mode == Mode::inference || result.loss.back() < result.loss.front());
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

TEST_F(Darknet, AllThatIsLackedIsNamedAtOnce) {
    expectRefusal(std::string(head) + "[reorg]\n[convolutional]\nactivation=selu\nxnor=1\n[lstm]\n",
                  "not supported: [lstm] in line 11, [reorg] in line 7, activation=selu in line 9, xnor in line 10");
}

TEST_F(Darknet, FaultsNameTheirLine) {
    expectRefusal(replaced(detector, "from=-3", "from=-4"), "line 27: layer 3 refers to layer -1");
    expectRefusal(replaced(detector, "-1,0", "-1,7"), "line 42: layer 7 refers to layer 7");
    expectRefusal(replaced(detector, "-1,0", "-1,4"), "line 41: layer 7 [route]");
    expectRefusal(replaced(detector, "filters=14", "filters=15"), "need filters=14 before it");
    expectRefusal(replaced(detector, "filters=14", "filters=99999999999"), "line 45: filters");
    expectRefusal(replaced(detector, "filters=14", "filters=14\nfilters=21"),
                  "line 46: filters has another value in line 45");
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
    static const std::vector<std::string> keys{"size",     "stride",      "stride_x", "filters", "groups", "group_id",
                                               "dilation", "padding",     "pad",      "layers",  "from",   "output",
                                               "classes",  "probability", "channels", "scale"};
    static const std::vector<std::string> sections{"[connected]", "[avgpool]", "[softmax]", "[dropout]",
                                                   "[upsample]",  "[maxpool]", "[cost]",    "[convolutional]"};
    std::vector<std::string> lines;
    std::istringstream stream(dice.below(2) == 0 ? detector : detector.substr(0, detector.find("[shortcut]")));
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
