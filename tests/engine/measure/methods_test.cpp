// The methods that reproduce other benchmarks.
#include "engine/analysis/methods.h"

#include <gmock/gmock.h>

#include "engine/analysis/statistics.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/prepare.h"
#include "engine/measure/stopping.h"
#include "engine/runtime/transfers.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

constexpr PassRule aiRule{.timeLimitS = 30, .method = Method::aiBenchmark};
constexpr PassRule tfRule{.timeLimitS = 60, .method = Method::tfCnnBenchmarks};

std::size_t passesOf(const PassRule& rule, double secondsEach) {
    StoppingRule stopping(rule);
    std::vector<double> samples{secondsEach};
    while (!stopping.check(samples, secondsEach * static_cast<double>(samples.size()))) samples.push_back(secondsEach);
    return samples.size();
}

TEST(Methods, AiBenchmarkStopsAsTheOriginalDoes) {
    EXPECT_TRUE(StoppingRule(aiRule).isWarm(0, 0, 0.5));
    for (const auto& [seconds, passes] : std::vector<std::pair<double, std::size_t>>{
             {0.001, 22}, {1.4, 22}, {2, 15}, {7, 5}, {24, 5}, {25, 4}, {60, 2}, {100, 1}}) {
        EXPECT_EQ(passesOf(aiRule, seconds), passes) << seconds;
    }
    EXPECT_EQ(passesOf({.iterations = 3, .method = Method::aiBenchmark}, 60), 4);
}

TEST(Methods, TfCnnBenchmarksTakesTenAndAHundredStepsWithinItsLimit) {
    const StoppingRule stopping(tfRule);
    EXPECT_FALSE(stopping.isWarm(9, 11, 0.5));
    EXPECT_TRUE(stopping.isWarm(10, 0.01, 0.5));
    EXPECT_TRUE(stopping.isWarm(1, 12, 0.5));
    EXPECT_EQ(passesOf(tfRule, 0.25), 100);
    EXPECT_EQ(passesOf(tfRule, 2), 30);
    EXPECT_EQ(passesOf(tfRule, 100), 3);
}

TEST(Methods, ResultsSayTheirsAndComeFromTheMean) {
    Bench bench(cpuDevice());
    bench.context.tuningBudgetS = 0;
    for (const auto& [rule, mode] :
         {std::pair(aiRule, Mode::inference), {aiRule, Mode::training}, {tfRule, Mode::inference}}) {
        tensordyno::Test test = smallTest(mode);
        test.rule = {.timeLimitS = 3600, .method = rule.method};
        const Result result = runBenchmark(bench.context, test);
        ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
        EXPECT_EQ(result.work.method, rule.method);
        EXPECT_EQ(result.measurement.samplesMs.size(), rule == aiRule ? 21 : 100);
        EXPECT_EQ(result.loss.size(), mode == Mode::training ? 21 : 0);
        EXPECT_EQ(result.measurement.jitter.has_value(), rule == tfRule);
        EXPECT_DOUBLE_EQ(*result.measurement.throughput,
                         1000.0 * static_cast<double>(test.batch) / mean(result.measurement.samplesMs));
    }
}

TEST(Methods, ASpeedCountsTheModelsOwnUnit) {
    Bench bench(cpuDevice());
    bench.context.tuningBudgetS = 0;
    const Result result = runBenchmark(bench.context, {.model = "opennmt",
                                                       .batch = 2,
                                                       .size = Sizes::ofLength(3),
                                                       .rule = {.iterations = 3},
                                                       .variant = Variant::small});
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_EQ(result.unit, "source tokens/s");
    EXPECT_DOUBLE_EQ(*result.measurement.throughput, 2 * 3 * 1000 / *result.measurement.medianMs);
}

TEST(Methods, AiBenchmarkUploadsTheInputsAndTargetsOfEveryPass) {
    FaultyDevice device(cpuDevice());
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    Result result = blankResult(smallTest(Mode::training), "cpu:0");
    const Prepared prepared = prepareTest(bench.context, smallTest(Mode::training), result);
    const Executable& executable = *prepared.executable;
    Transfers transfers(executable, Mode::training);
    device.beforeAllocating = [](Index) { ADD_FAILURE(); };
    for (const char* name : {"images", "labels"}) {
        const NodeId input = executable.program().graph.findSource(name).value();
        const HostTensor before = executable.download(input);
        device.poison(executable.regionOf(input));
        transfers.upload();
        EXPECT_TRUE(std::ranges::equal(executable.download(input).bytes(), before.bytes())) << name;
    }
}

TEST(Methods, OnlyAiBenchmarksInferenceDownloadsItsOutput) {
    FaultyDevice device(cpuDevice());
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    std::vector<Index> bytesAtSamples;
    bench.context.listener = [&](const Event& event) {
        const auto* progress = std::get_if<Progress>(&event);
        if (progress != nullptr && progress->phase == Phase::measuring) device.downloadedBytes = 0;
        if (std::holds_alternative<Sample>(event)) bytesAtSamples.push_back(device.downloadedBytes);
    };
    tensordyno::Test test = smallTest(Mode::inference);
    runBenchmark(bench.context, test);
    EXPECT_EQ(bytesAtSamples.back(), 0);
    test.rule.method = Method::aiBenchmark;
    runBenchmark(bench.context, test);
    EXPECT_EQ(bytesAtSamples.back(), (*test.rule.iterations + 1) * test.batch * 1001 * 4);
}

}  // namespace
}  // namespace tensordyno::testing
