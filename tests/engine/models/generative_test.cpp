#include <gmock/gmock.h>

#include "engine/analysis/metrics.h"
#include "engine/analysis/qualifiers.h"
#include "engine/analysis/text/wording.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/routines.h"
#include "engine/kernels/portable.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/models/zoo.h"
#include "engine/planning/selection.h"
#include "engine/runtime/fit.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr auto stableDiffusion = "stable-diffusion-1.5";

struct Counts {
    Index parameters = 0;
    double gflop = 0;
};

/// Of the layers whose names start so.
Counts countsOf(const Model& model, const std::string& start) {
    Counts counts;
    for (const LayerInfo& layer : model.layers) {
        if (!layer.name.starts_with(start)) continue;
        counts.parameters += layer.parameters;
        counts.gflop += 2e-9 * static_cast<double>(layer.macs);
    }
    return counts;
}

Test smallForm(const std::string& model) {
    const bool makesPictures = model == stableDiffusion || model == "sdxl-unet";
    return {.model = model,
            .batch = 2,
            .size = makesPictures ? Sizes{64, 128} : Sizes::ofLength(model == "gpt-2" ? 40 : 1),
            .rule = {.iterations = 1},
            .variant = Variant::small,
            .steps = 3};
}

Index bytesOnAGpu(const Test& test) { return describeTest(test).memoryBytes; }

// diffusers' and transformers' parameters, and the FLOPs of PyTorch's counter.
TEST(GenerativeModels, HaveThePublishedCounts) {
    const Model picture = buildModel({.model = stableDiffusion, .steps = 1});
    const Model base = buildModel({.model = "whisper-base"});
    const Model small = buildModel({.model = "whisper-small"});
    const std::vector<std::tuple<Counts, Index, double, int>> rows{
        {countsOf(picture, "text_encoder."), 123'060'480, 13.3, 2},
        {countsOf(picture, "unet."), 859'520'964, 803.3, 2},
        {countsOf(picture, "vae."), 49'490'199, 2514.5, 1},
        {countsOf(buildModel({.model = "sdxl-unet"}), ""), 2'567'463'684, 6761.2, 2},
        {countsOf(base, "encoder."), 20'590'592, 87.4, 1},
        {countsOf(small, "encoder."), 88'154'112, 344.2, 1}};
    for (const auto& [counts, parameters, gflop, items] : rows) {
        EXPECT_EQ(counts.parameters, parameters);
        EXPECT_NEAR(counts.gflop / items, gflop, 0.05) << parameters;
    }
    EXPECT_EQ(countsOf(base, "decoder.").parameters, 52'003'328);
    EXPECT_EQ(countsOf(small, "decoder.").parameters, 153'580'800);
    EXPECT_EQ(countsOf(buildModel({.model = "gpt-2"}), "").parameters, 124'439'808);
}

TEST(GenerativeModels, FitTheCardsThatTheirSummariesName) {
    constexpr Index gib = 1 << 30;
    EXPECT_LT(bytesOnAGpu({.model = stableDiffusion, .precision = Precision::fp16}), 3 * gib);
    EXPECT_LT(bytesOnAGpu({.model = "sdxl-unet", .precision = Precision::fp16}), 6 * gib);
}

TEST(GenerativeModels, StoreNeitherScoresNorDoubledMaps) {
    for (const tensordyno::Test& test : std::vector<tensordyno::Test>{{.model = stableDiffusion},
                                                                      {.model = "whisper-base"},
                                                                      {.model = "gpt-2", .mode = Mode::training},
                                                                      {.model = "bert-base", .mode = Mode::training},
                                                                      {.model = "vit-b16", .mode = Mode::training}}) {
        for (const CompileOptions& options : {kernels::compileOptions(), cpuDevice().limits().compiling}) {
            for (const Step& step : compileProgram(buildModel(test).graph, Precision::fp32, options).steps)
                ASSERT_TRUE(step.mainOp != Op::matmul && step.mainOp != Op::resize)
                    << test.model << ": " << step.describe();
        }
    }
}

TEST(GenerativeModels, TrainInMemoryThatGrowsWithTheLengthAlone) {
    const auto bytesAt = [](Index batch, Index length) {
        return static_cast<double>(
            bytesOnAGpu({.model = "gpt-2", .mode = Mode::training, .batch = batch, .size = Sizes::ofLength(length)}));
    };
    EXPECT_NEAR(bytesAt(2, 1024) / bytesAt(16, 128), 1, 0.01);
}

TEST(GenerativeModels, KeepEveryLayerFarFromTheLimitsOfFloat16) {
    for (const ModelInfo& info : generativeModels()) {
        tensordyno::Test test = smallForm(info.name);
        test.batch = 1;
        test.steps = 2;
        Graph graph = lower(unrolled(buildModel(test).graph));
        graph.outputs.clear();
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (graph[id].op == Op::conv) graph.outputs.push_back({.node = id});
        }
        const KnownValues values = evaluateGraph(graph);
        for (const Output& output : graph.outputs) {
            const Node& node = graph[output.node];
            const double size = summarise(values.at(output.node)).norm / std::sqrt(elementsOf(node.shape));
            EXPECT_TRUE(size > 0.02 && size < 20) << node.scope.layer << ": " << size;
        }
    }
}

TEST(GenerativeModels, ReportPhasesThatAddUpToThePass) {
    const Bench bench(cpuDevice());
    const Result picture = runBenchmark(bench.context, smallForm(stableDiffusion));
    ASSERT_EQ(picture.status, Status::ok) << picture.reason.value_or("");
    std::vector<std::string> names;
    double sum = 0;
    for (const PhaseTime& phase : picture.measurement.phases) {
        names.push_back(phase.name);
        sum += phase.medianMs;
    }
    EXPECT_THAT(names, ElementsAre("text encoder", "steps", "decoder"));
    EXPECT_NEAR(sum / picture.measurement.medianMs.value(), 1, 1e-9);
    EXPECT_DOUBLE_EQ(metricNamed(stepsPerSecondMetric).valueIn(picture).value(),
                     2 * 3 * 1000 / picture.measurement.phases[1].medianMs);
    EXPECT_DOUBLE_EQ(metricNamed(secondsPerImageMetric).valueIn(picture).value(), *picture.measurement.medianMs / 2000);
    EXPECT_THAT(qualifiersOf(picture), ::testing::Not(Contains("extrapolated")));

    const Result speech = runBenchmark(bench.context, smallForm("whisper-base"));
    ASSERT_EQ(speech.status, Status::ok) << speech.reason.value_or("");
    EXPECT_DOUBLE_EQ(metricNamed(tokenTimeMetric).valueIn(speech).value(),
                     speech.measurement.phases.at(1).medianMs / 3);
    EXPECT_THAT(remarksOn(speech), Contains(HasSubstr("times as fast as real time")));
}

TEST(GenerativeModels, OnASlowDeviceTimeFewerStepsAndSaySo) {
    Bench bench(cpuDevice());
    bench.context.longestRoutineS = 0;
    const Result result = runBenchmark(bench.context, smallForm("whisper-base"));
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_EQ(result.measurement.phases.at(1).timedRepeats, 1);
    EXPECT_EQ(result.measurement.phases.at(1).repeats, 3);
    EXPECT_THAT(result.notes, Contains(HasSubstr("1 of its 3 tokens was timed")));
    EXPECT_THAT(qualifiersOf(result), Contains("extrapolated"));
}

TEST(GenerativeModels, RefuseASizeThatDoesNotFitWithTheLargestThatDoes) {
    Bench bench(cpuDevice());
    tensordyno::Test test{.model = stableDiffusion, .size = Sizes{256, 256}, .variant = Variant::small};
    bench.context.memoryLimit = fitOf(bench.context, test).neededBytes;
    test.size = Sizes{1024, 1024};
    const Result result = runBenchmark(bench.context, test);
    EXPECT_EQ(result.status, Status::outOfMemory);
    EXPECT_THAT(result.reason.value_or(""), HasSubstr("A size of 256x256 would fit."));
}

TEST(GenerativeModels, NameANeedThatIsEnoughWhateverTheLimit) {
    Bench bench(cpuDevice());
    const tensordyno::Test test = smallForm("whisper-base");
    bench.context.memoryLimit = 1 << 10;
    bench.context.memoryLimit = fitOf(bench.context, test).neededBytes;
    EXPECT_TRUE(fitOf(bench.context, test).fits);
}

TEST(GenerativeModels, RunInFp16WhereADeviceHasItUnlessToldOtherwise) {
    const Catalog catalog{offeredModels()};
    const auto precisionOn = [&](const std::vector<Precision>& offered, const TestSelection& selection) {
        return testsForDevice(selectTests(selection, catalog), {.precisions = offered}, selection, catalog)
            .at(0)
            .precision;
    };
    using enum Precision;
    EXPECT_EQ(precisionOn({fp32, fp16}, {.models = {"gpt-2"}}), fp16);
    EXPECT_EQ(precisionOn({fp32}, {.suite = "generative"}), fp32);
    EXPECT_EQ(precisionOn({fp32}, {.suite = "generative", .precisions = {fp16}}), fp16);
    EXPECT_EQ(selectTests({.models = {"gpt-2"}, .modes = {Mode::training}}, catalog).at(0).optimizer, Optimizer::adamw);
}

TEST(GenerativeModels, RefuseWhatTheyCannotTake) {
    const std::vector<std::pair<TestSelection, std::string>> cases{
        {{.models = {stableDiffusion}, .sizes = {Sizes{500, 512}}}, "multiples of 64"},
        {{.models = {stableDiffusion}, .modes = {Mode::training}}, "cannot be trained"},
        {{.models = {"whisper-base"}, .sizes = {Sizes::ofLength(31)}}, "at most"},
        {{.models = {"gpt-2"}, .steps = 4}, "number of steps"}};
    for (const auto& each : cases)
        EXPECT_THAT([&] { selectTests(each.first, {offeredModels()}); },
                    ThrowsMessage<UsageError>(HasSubstr(each.second)));
}

}  // namespace
}  // namespace tensordyno::testing
