#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "engine/analysis/comparison.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/rerun.h"
#include "engine/planning/tracker.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::failed;
using made_up::finishedRun;
using made_up::work;

TEST(Protocol, AResultWhoseLossIsNotFiniteStillArrives) {
    Result result = failed(work("vgg-16"), "cpu:0", Status::invalid, "NaN in conv1");
    result.loss = {1, std::numeric_limits<double>::quiet_NaN()};
    const auto received = std::get<Result>(parseEvent(toLine(result)));
    EXPECT_EQ(received.reason, result.reason);
    EXPECT_TRUE(std::isnan(received.loss.at(1)));
}

TEST(Runs, UnsupportedIsNoFailureButSomethingMustBeMeasured) {
    RunRecord run = finishedRun({work("vgg-16"), work("resnet-50")}, 10);
    run.results[0] = failed(work("vgg-16"), "cpu:0", Status::unsupported, "no");
    EXPECT_TRUE(succeeded(run));
    EXPECT_FALSE(canBeMadeUp(run.results[0]));
    run.results[1] = failed(work("resnet-50"), "cpu:0", Status::unsupported, "no");
    EXPECT_FALSE(succeeded(run));
    EXPECT_EQ(outcomeOf(run), "Nothing was measured. 2 not supported.");
}

TEST(Runs, ARetryHoldsOnlyWhatFailed) {
    RunRecord run = finishedRun({work("vgg-16"), work("resnet-50")}, 10);
    run.results[1] = failed(work("resnet-50"), "cpu:0", Status::crashed, "lost");
    EXPECT_FALSE(succeeded(run));
    EXPECT_EQ(pendingTestsOf(withFailuresReopened(run)), std::vector<std::size_t>{1});
    EXPECT_FALSE(canBeMadeUp(failed(work("burn-in"), "cpu:0", Status::invalid, "a wrong checksum")));
}

TEST(Runs, RemarksComeOnceWithFailuresFirst) {
    RunRecord run = finishedRun({work("vgg-16"), work("resnet-50"), work("mobilenet-v2")}, 10);
    run.results[0].notes = run.results[1].notes = {"A note."};
    run.results[1].rejected = {"gemm"};
    run.results[2] = failed(work("mobilenet-v2"), "cpu:0", Status::crashed, "Lost.");
    const std::vector<RunRemark> remarks = remarksOn(run);
    ASSERT_EQ(remarks.size(), 3U);
    EXPECT_EQ(remarks[0].text, "Lost.");
    EXPECT_EQ(remarks[1].subject, "VGG-16 inference; ResNet-50 inference");
    EXPECT_EQ(remarks[2].text, "Rejected kernel: gemm");
}

TEST(Wording, FiguresKeepThreeDigits) {
    EXPECT_EQ(formatFigure(0.012345), "0.0123");
    EXPECT_EQ(formatFigure(16.66), "16.7");
    EXPECT_EQ(formatFigure(12345.6), "12346");
    EXPECT_EQ(formatScaled(4.089e9, "FLOP"), "4.09 GFLOP");
    EXPECT_EQ(formatRoughTime(4200), "1 h 10 min");
}

TEST(Tracker, NeverGoesBackAndLearnsTheMachinesPace) {
    RunTracker tracker(finishedRun({work("vgg-16"), work("resnet-50")}, 1).info.request);
    tracker.advance(Phase::checking, 0.5);
    const double reached = tracker.fraction();
    tracker.advance(Phase::compiling, 0);
    EXPECT_GT(reached, 0);
    EXPECT_EQ(tracker.fraction(), reached);
    tracker.startTest(1, 100);
    EXPECT_DOUBLE_EQ(tracker.secondsLeft(), 100);
    tracker.advance(Phase::measuring, 1);
    EXPECT_DOUBLE_EQ(tracker.fraction(), 1);
}

TEST(Tracker, ASetDurationIsNoShorterOnAFastMachine) {
    std::vector tests{work("vgg-16"), work("resnet-50")};
    tests[1].rule.durationS = 60;
    RunTracker tracker(finishedRun(tests, 1).info.request);
    tracker.startTest(1, 1);
    EXPECT_NEAR(tracker.secondsLeft(), 60.5, 0.5);
}

TEST(Tracker, ExpectsAProcessorToTakeLongerUnlessItGetsSmallerWork) {
    tensordyno::Test picture = work("stable-diffusion-1.5");
    picture.steps = 20;
    picture.id = "checkup/pictures";
    EXPECT_GT(expectedSeconds(ScheduledTest{"cpu:0", picture}), expectedSeconds(ScheduledTest{"cuda:0", picture}));
    picture.id += "/smaller";
    EXPECT_EQ(expectedSeconds(ScheduledTest{"cpu:0", picture}), expectedSeconds(ScheduledTest{"cuda:0", picture}));
}

TEST(Comparison, UnlikeWorkGetsRowsOfItsOwnAndACaveat) {
    const std::vector runs{finishedRun({work("vgg-16", 8), work("resnet-50", 8)}, 10),
                           finishedRun({work("vgg-16", 8), work("resnet-50", 64)}, 20)};
    const RunComparison comparison = compareRuns(runs);
    ASSERT_EQ(comparison.rows.size(), 3U);
    EXPECT_EQ(comparison.rows[0].cells.at(1).speed.value().median, 20);
    EXPECT_FALSE(comparison.rows[1].cells.at(1).speed);
    EXPECT_FALSE(comparison.rows[2].cells.at(0).speed);
    EXPECT_TRUE(comparison.caveats.at(0).starts_with("The work differs in 2 of 3 rows"));
}

TEST(Comparison, VariantsAndMethodsAreNeverPaired) {
    std::vector tests(3, work("vgg-16"));
    tests[1].variant = Variant::aiBenchmark;
    tests[2].rule.method = Method::tfCnnBenchmarks;
    const std::vector runs{finishedRun({tests[0]}, 10), finishedRun({tests[1]}, 10), finishedRun({tests[2]}, 10)};
    const RunComparison comparison = compareRuns(runs);
    ASSERT_EQ(comparison.rows.size(), 3U);
    EXPECT_TRUE(comparison.rows[1].details.ends_with("ai-benchmark variant"));
    EXPECT_TRUE(comparison.rows[2].details.ends_with("tf_cnn_benchmarks"));
}

TEST(Comparison, NamesWhatDiffersBesidesTheDevice) {
    std::vector runs{finishedRun({work("vgg-16")}, 10, "vulkan:0"), finishedRun({work("vgg-16")}, 10, "vulkan:0")};
    EXPECT_TRUE(compareRuns(runs).caveats.empty());
    runs[1].info.devices[0].driver = "Newer";
    EXPECT_EQ(compareRuns(runs).caveats, std::vector<std::string>{"Drivers differ: Driver of vulkan:0; Newer."});
}

TEST(Comparison, RepeatsGiveARangeThatFailuresDoNotEnter) {
    RunRecord run = finishedRun({work("vgg-16")}, 10);
    run.results.push_back(failed(work("vgg-16"), "cpu:0", Status::crashed, "lost"));
    run.results.push_back(made_up::measured(work("vgg-16"), "cpu:0", 14));
    const Spread speed = compareRuns({&run, 1}).rows.at(0).cells.at(0).speed.value();
    EXPECT_EQ(speed.lowest, 10);
    EXPECT_EQ(speed.median, 12);
    EXPECT_EQ(speed.highest, 14);
}

}  // namespace
}  // namespace tensordyno
