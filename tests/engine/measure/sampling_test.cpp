// Timing that is paused, stalled, or very long. The samples are made up, so no test depends on a speed.
#include "engine/measure/sampling.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>

#include "engine/analysis/methods.h"
#include "engine/measure/ceilings.h"
#include "engine/runtime/trial.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double pauseS = 1;

void pauseThisProcess() {
    const std::string command = fmt::format("kill -STOP {0}; sleep {1}; kill -CONT {0}", getpid(), pauseS);
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
}

class Sampling : public ::testing::Test {
protected:
    /// Each pass claims the time that `passMs` gives for its number.
    Result measure(const PassRule& rule, const std::function<double(Index)>& passMs, bool startsOver = true) {
        Result result{.work = {.method = rule.method}};
        const auto runTimed = [&] {
            result.measurement.samplesMs.push_back(passMs(passes++));
            result.loss.push_back(result.measurement.samplesMs.back());
            return Index{1};
        };
        const TimedLoop loop{1, 0, [] {}, runTimed, startsOver};
        takeSamples(bench.context, loop, rule, result);
        deriveFigures(loop, result);
        return result;
    }

    static double pausedInTheThird(Index pass) {
        if (pass == 2) pauseThisProcess();
        return pass == 2 ? 1000 * pauseS : pass < 2 ? 20 : 10;
    }

    Bench bench{cpuDevice()};
    Index passes = 0;
};

TEST_F(Sampling, StartsOverAfterAPause) {
    const Result result = measure({.iterations = 5, .method = Method::tfCnnBenchmarks}, pausedInTheThird);
    EXPECT_THAT(result.measurement.samplesMs, ElementsAre(10, 10, 10, 10, 10));
    EXPECT_EQ(result.measurement.throughput, 100);
    EXPECT_THAT(result.notes, ElementsAre(HasSubstr("was paused")));
}

TEST_F(Sampling, ABurnInCountsOnlyItsTimeUnderLoad) {
    constexpr double durationS = 0.2;
    const Stopwatch watch;
    const Result result = measure({.durationS = durationS}, pausedInTheThird, false);
    EXPECT_GE(watch.seconds(), pauseS + durationS);
    EXPECT_LE(*result.measurement.timedS, watch.seconds() - pauseS);
    EXPECT_EQ(result.measurement.samplesMs.front(), 20);
    EXPECT_THAT(result.measurement.samplesMs, Each(::testing::Le(20)));
}

TEST_F(Sampling, KeepsABoundedNumberOfSamplesAndTheMeanOfAll) {
    // The rule ends it, whatever the machine's speed, once there have been enough passes.
    constexpr Index enough = 5 * mostSamplesKept;
    bench.context.largestOfAll = [&](int own) {
        return own < 0 && passes >= enough ? static_cast<int>(StopReason::duration) : own;
    };
    const Result result = measure({.durationS = 3600}, [](Index pass) { return pass % 2 == 0 ? 1 : 3; });
    EXPECT_LT(result.measurement.samplesMs.size(), mostSamplesKept);
    EXPECT_EQ(std::ssize(result.measurement.samplesMs), divideUp(passes, result.measurement.sampleStride));
    EXPECT_EQ(result.loss, result.measurement.samplesMs);
    EXPECT_NEAR(*result.measurement.meanMs, 2, 1e-3);
}

TEST_F(Sampling, KeepsEveryPassThatWasAskedFor) {
    EXPECT_EQ(measure({.iterations = 2 * mostSamplesKept}, [](Index) { return 1; }).measurement.samplesMs.size(),
              2 * mostSamplesKept);
}

TEST(Stalls, MakeAResultNoisyAndWithholdItsEnergy) {
    Result result{.measurement = {.samplesMs = std::vector(100, 1.0), .joulesPerItem = 2}};
    summariseSamples(result, 1);
    EXPECT_FALSE(result.measurement.noisy);
    EXPECT_EQ(result.measurement.joulesPerItem, 2);
    result.measurement.samplesMs[50] = 301;
    summariseSamples(result, 1);
    EXPECT_TRUE(result.measurement.noisy);
    EXPECT_DOUBLE_EQ(*result.measurement.uncertainty, 0.75);
    EXPECT_EQ(result.measurement.joulesPerItem, std::nullopt);
}

TEST(Peak, ThatTheResultOutranIsLeftOut) {
    const Bench bench(cpuDevice());
    Result result{.measurement = {.medianMs = 1}, .flops = Index{1} << 50};
    addCeilings(bench.context, result);
    EXPECT_EQ(result.peakFlopsPerS, std::nullopt);
    result.flops = 1;
    addCeilings(bench.context, result);
    EXPECT_GT(result.peakFlopsPerS, 0);
}

TEST(Peak, OfAStoredResultGivesAShareOnlyIfItCanBeTrue) {
    Result result{.measurement = {.medianMs = 1000}, .flops = 200, .peakFlopsPerS = 100};
    EXPECT_EQ(shareOfPeak(result), std::nullopt);
    result.kernelsUsed = {{"portable", "convolution: Winograd 4x4", {}}};
    EXPECT_EQ(shareOfPeak(result), 2);
    result.flops = 600;  // 5x5 layers
    EXPECT_EQ(shareOfPeak(result), 6);
    result.flops = 721'368;
    EXPECT_EQ(shareOfPeak(result), std::nullopt);
}

}  // namespace
}  // namespace tensordyno::testing
