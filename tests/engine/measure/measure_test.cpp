#include <gmock/gmock.h>

#include <fstream>
#include <limits>

#include "engine/analysis/statistics.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/dump.h"
#include "engine/measure/stopping.h"
#include "engine/runtime/fit.h"
#include "engine/system/files.h"
#include "engine/tune/tuning_cache.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::HasSubstr;
constexpr Index mebibyte = 1 << 20;

/// Plays passes of made-up lengths until the rule stops.
std::pair<StopReason, std::size_t> play(const PassRule& rule, const std::function<double(std::size_t)>& secondsOf) {
    StoppingRule stopping(rule);
    std::vector<double> samples;
    for (double elapsed = 0;;) {
        elapsed += samples.emplace_back(secondsOf(samples.size()));
        if (const auto reason = stopping.check(samples, elapsed)) return {*reason, samples.size()};
    }
}

TEST(Stopping, FollowsTheRule) {
    const auto steady = [](double seconds) { return [=](std::size_t) { return seconds; }; };
    const auto erratic = [](std::size_t pass) { return 0.25 * static_cast<double>(1 + pass % 3); };
    EXPECT_EQ(play({}, steady(0.25)), std::pair(StopReason::converged, std::size_t{10}));
    EXPECT_EQ(play({}, steady(1.0 / 64)), std::pair(StopReason::converged, std::size_t{64}));
    EXPECT_EQ(play({.timeLimitS = 9}, erratic), std::pair(StopReason::timeLimit, std::size_t{18}));
    EXPECT_EQ(play({}, steady(60)), std::pair(StopReason::timeLimit, std::size_t{3}));
    EXPECT_EQ(play({.iterations = 1}, steady(60)), std::pair(StopReason::iterations, std::size_t{1}));
    EXPECT_EQ(play({.durationS = 30}, steady(0.25)), std::pair(StopReason::duration, std::size_t{120}));
}

TEST(Benchmark, ReportsWhatItMeasured) {
    Bench bench(cpuDevice());
    const Result result = runBenchmark(bench.context, smallTest(Mode::inference));
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    ASSERT_EQ(result.measurement.samplesMs.size(), 3);
    EXPECT_EQ(result.measurement.medianMs, median(result.measurement.samplesMs));
    EXPECT_DOUBLE_EQ(*result.measurement.throughput, 3 * 1000 / *result.measurement.medianMs);
    EXPECT_EQ(result.flops, describeTest(smallTest(Mode::inference)).flops);
    EXPECT_THAT(result.rejected, ::testing::IsEmpty());
}

TEST(Benchmark, EveryOptimizerLearns) {
    Bench bench(cpuDevice());
    for (const Optimizer optimizer : {Optimizer::sgd, Optimizer::momentum, Optimizer::adam}) {
        tensordyno::Test test = smallTest(Mode::training);
        test.optimizer = optimizer;
        test.rule.iterations = 10;
        const Result result = runBenchmark(bench.context, test);
        ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
        EXPECT_THAT(result.rejected, ::testing::IsEmpty());
        EXPECT_LT(result.loss.back(), result.loss.front()) << nameOf(optimizer);
    }
}

TEST(Benchmark, TrainingStartsOverEveryHundredPasses) {
    Bench bench(cpuDevice());
    bench.context.tuningBudgetS = 0;
    tensordyno::Test test = smallTest(Mode::training);
    test.rule.iterations = 101;
    const Result result = runBenchmark(bench.context, test);
    ASSERT_EQ(result.loss.size(), 101);
    EXPECT_NE(result.loss[0], result.loss[98]);
    EXPECT_EQ(result.loss[0], result.loss[99]);  // the first of each hundred is not timed
}

TEST(Benchmark, AMissingPrecisionIsUnsupported) {
    Bench bench(cpuDevice());
    tensordyno::Test test = smallTest(Mode::inference);
    test.precision = Precision::tf32;
    const Result result = runBenchmark(bench.context, test);
    EXPECT_EQ(result.status, Status::unsupported);
    EXPECT_FALSE(result.measurement.throughput);
}

TEST(Benchmark, PortableKernelsLeaveTheVendorsLibraryOut) {
    Bench bench(cpuDevice());
    tensordyno::Test test = smallTest(Mode::training);
    test.kernels = KernelSet::portable;
    const Result result = runBenchmark(bench.context, test);
    ASSERT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_THAT(result.kernelsUsed,
                ::testing::Each(::testing::Field(&KernelUse::library, std::string(portableLibrary))));
}

TEST(Memory, TheSuggestedBatchFitsAndTheNextDoesNot) {
    Bench bench(cpuDevice());
    bench.context.memoryLimit = 48 * mebibyte;
    tensordyno::Test test = smallTest(Mode::training);
    test.batch = maxBatch;
    const Result refused = runBenchmark(bench.context, test);
    ASSERT_EQ(refused.status, Status::outOfMemory);
    const Index fitting = refused.fit.value().fittingBatch.value();
    EXPECT_THAT(*refused.reason, ::testing::AllOf(HasSubstr(formatBytes(refused.fit->neededBytes)),
                                                  HasSubstr("48.0 MiB"), HasSubstr(std::to_string(fitting))));

    test.batch = largestBatch;
    const Result largest = runBenchmark(bench.context, test);
    EXPECT_EQ(largest.status, Status::ok) << largest.reason.value_or("");
    EXPECT_EQ(largest.work.batch, fitting);
    EXPECT_LE(largest.memoryBytes, bench.context.memoryLimit);
    test.batch = fitting + 1;
    EXPECT_FALSE(fitOf(bench.context, test).fits);
}

TEST(Memory, EachLimitIsNamedBeforeAnythingIsAllocated) {
    FaultyDevice device(cpuDevice());
    device.beforeAllocating = [](Index) { ADD_FAILURE(); };
    Bench bench(device);
    device.forcedLimits = {.budgetBytes = mebibyte, .largestBufferBytes = 1024 * mebibyte};
    EXPECT_THAT(runBenchmark(bench.context, smallTest(Mode::inference)).reason.value(),
                HasSubstr("1.00 MiB is available. No batch would fit"));
    device.forcedLimits = {.budgetBytes = 1024 * mebibyte, .largestBufferBytes = mebibyte};
    EXPECT_THAT(runBenchmark(bench.context, smallTest(Mode::inference)).reason.value(),
                HasSubstr("largest buffer is 1.00 MiB"));
    device.forcedLimits = {
        .budgetBytes = 1024 * mebibyte, .largestBufferBytes = 1024 * mebibyte, .hostBytes = mebibyte};
    EXPECT_THAT(runBenchmark(bench.context, smallTest(Mode::inference)).reason.value(),
                HasSubstr("main memory, and 1.00 MiB is available"));
}

TEST(Memory, AFailedAllocationCostsOneTest) {
    FaultyDevice device(cpuDevice());
    Bench bench(device);
    device.beforeAllocating = [](Index) { throw TestFailure(Status::outOfMemory, "no memory"); };
    EXPECT_EQ(runBenchmark(bench.context, smallTest(Mode::inference)).status, Status::outOfMemory);
    device.beforeAllocating = {};
    const Result next = runBenchmark(bench.context, smallTest(Mode::inference));
    EXPECT_EQ(next.status, Status::ok);
    EXPECT_THAT(next.rejected, ::testing::IsEmpty());
}

TEST(Memory, KernelsThatCannotGetMemoryAreNotCalledWrong) {
    FaultyDevice device(cpuDevice());
    device.skips = [](const Launch&, bool) -> bool { throw TestFailure(Status::outOfMemory, "no memory"); };
    EXPECT_EQ(runBenchmark(Bench(device).context, smallTest(Mode::inference)).status, Status::outOfMemory);
}

TEST(Memory, AnAbsurdWorkspaceDropsOnlyThatCandidate) {
    FaultyDevice device(cpuDevice());
    device.editCandidates = [](std::vector<Candidate>& all) {
        all.insert(all.begin(), {.name = "greedy", .workspaceBytes = std::numeric_limits<Index>::max()});
    };
    device.beforeAllocating = [](Index bytes) { EXPECT_LT(bytes, 64 * mebibyte); };
    Bench bench(device);
    EXPECT_EQ(runBenchmark(bench.context, smallTest(Mode::inference)).status, Status::ok);
}

TEST(Dump, ReplacesItsOwnFilesAndNobodyElses) {
    const TemporaryFolder folder;
    const auto dump = [&](Mode mode) {
        return dumpFromReference(smallTest(mode), folder.path, [](const Event&) {}).status;
    };
    const std::filesystem::path gradient = folder.path / "gradients" / "head.fc1.bias.npy";
    ASSERT_EQ(dump(Mode::training), Status::ok);
    ASSERT_TRUE(std::filesystem::exists(gradient));
    ASSERT_EQ(dump(Mode::inference), Status::ok);
    EXPECT_FALSE(std::filesystem::exists(gradient));

    const std::string precious = "a model that took a month to train";
    std::ofstream(folder.path / "model.onnx") << precious;
    EXPECT_THROW(dump(Mode::inference), UsageError);
    EXPECT_EQ(readFile(folder.path / "model.onnx"), precious);
    EXPECT_TRUE(std::filesystem::exists(folder.path / "inputs" / "images.npy"));
}

/// Runs a test as a new process would, and counts the candidates that it tried.
int trialsOfRun(const std::filesystem::path& cacheDirectory) {
    Bench bench(cpuDevice(), cacheDirectory);
    int trials = 0;
    bench.context.listener = [&](const Event& event) {
        const auto* progress = std::get_if<Progress>(&event);
        trials += progress != nullptr && progress->phase == Phase::tuning && !progress->trial.empty() ? 1 : 0;
    };
    EXPECT_EQ(runBenchmark(bench.context, smallTest(Mode::inference)).status, Status::ok);
    return trials;
}

TEST(Tuning, IsCachedAndADamagedCacheIsRebuilt) {
    const TemporaryFolder folder;
    const int cold = trialsOfRun(folder.path);
    EXPECT_GT(cold, 20);
    EXPECT_EQ(trialsOfRun(folder.path), 0);
    for (const auto& file : std::filesystem::directory_iterator(folder.path / "tuning"))
        std::ofstream(file.path()) << "ranking\t\xff\n\t\t\nbegin";
    EXPECT_EQ(trialsOfRun(folder.path), cold);
}

TEST(Tuning, AKernelThatItsLibraryRefusesCostsNoTestEvenUntuned) {
    for (const bool refusesRival : {false, true}) {
        FaultyDevice device(cpuDevice());
        device.beforeRecording = [&](const Launch& launch) {
            if (launch.step->scope.layer == "stem.conv1" &&
                (launch.candidate.library == portableLibrary) == refusesRival)
                throw TestFailure(Status::unsupported, "not this shape");
        };
        Bench bench(device);
        bench.context.tuningBudgetS = 0;
        const Result result = runBenchmark(bench.context, smallTest(Mode::inference));
        EXPECT_EQ(result.status, Status::ok) << result.reason.value_or("");
        EXPECT_THAT(result.rejected, ::testing::ElementsAre(HasSubstr("not this shape")));
    }
}

TEST(Tuning, AColdFirstRunDoesNotDecide) {
    FaultyDevice device(cpuDevice());
    device.clock = [](const Launch& launch, int run) {
        if (run == 0) return 1e-2;
        return launch.candidate.library == portableLibrary ? 1e-5 : 2e-5;
    };
    const Result result = runBenchmark(Bench(device).context, smallTest(Mode::inference));
    EXPECT_EQ(result.kernelsUsed.at(0).library, portableLibrary);
}

TEST(Tuning, ACandidateSitsOutOnlyAfterTwoDeaths) {
    const TemporaryFolder folder;
    const auto newProcess = [&] { return std::make_unique<TuningCache>(folder.path, cpuDevice().info()); };
    newProcess()->beginTrial("fast");
    EXPECT_FALSE(newProcess()->sitsOut("fast")) << "the user may have killed the process";
    newProcess()->beginTrial("fast");
    EXPECT_TRUE(newProcess()->sitsOut("fast"));
    EXPECT_FALSE(newProcess()->sitsOut("slow"));
}

TEST(Tuning, ACandidateThatLosesTheDeviceIsSkippedAndReportedNextTime) {
    const TemporaryFolder folder;
    FaultyDevice device(cpuDevice());
    device.skips = [](const Launch& launch, bool) {
        if (launch.step->scope.layer == "stem.conv1" && launch.candidate.library != portableLibrary)
            throw TestFailure(Status::crashed, "Device lost");
        return false;
    };
    for (int death = 0; death < 2; ++death)
        EXPECT_EQ(runBenchmark(Bench(device, folder.path).context, smallTest(Mode::inference)).status, Status::crashed);
    const Result next = runBenchmark(Bench(device, folder.path).context, smallTest(Mode::inference));
    EXPECT_EQ(next.status, Status::ok);
    EXPECT_THAT(next.rejected, ::testing::ElementsAre(HasSubstr("crashed or hung the driver twice")));
}

}  // namespace
}  // namespace tensordyno::testing
