#include "engine/analysis/verdict.h"

#include <gmock/gmock.h>

#include "engine/analysis/loss_curve.h"
#include "engine/planning/selection.h"
#include "tests/made_up_health.h"

namespace tensordyno {
namespace {

using made_up::healthyRun;
using ::testing::HasSubstr;

TEST(Verdict, EachDeviceHasItsOwnAndOneFailureFailsTheRun) {
    RunRecord run = healthyRun();
    EXPECT_EQ(overallVerdict(run), true);
    for (const Result& result : healthyRun("vulkan:0").results) run.results.push_back(result);
    made_up::fallIll(run.results.back(), 7, "conv3");
    const std::vector<DeviceVerdict> verdicts = verdictsOf(run);
    ASSERT_EQ(verdicts.size(), 2);
    EXPECT_EQ(verdicts[0].passes, true);
    EXPECT_EQ(verdicts[1].device, "vulkan:0");
    EXPECT_THAT(verdictText(verdicts[1]), ::testing::AllOf(HasSubstr("fail"), HasSubstr("step 7, at layer conv3")));
    EXPECT_EQ(overallVerdict(run), false);
    EXPECT_FALSE(succeeded(run));
}

TEST(Verdict, ACrashFailsButATestThatCouldNotRunOnlyWithholdsIt) {
    RunRecord run = healthyRun();
    run.results[0].status = Status::crashed;
    EXPECT_EQ(overallVerdict(run), false);
    for (const Status status : {Status::outOfMemory, Status::cancelled}) {
        run.results[0].status = status;
        EXPECT_EQ(overallVerdict(run), std::nullopt);
        EXPECT_THAT(verdictsOf(run).at(0).reason, HasSubstr(run.results[0].test));
    }
}

TEST(Verdict, OtherSuitesAndMissingPrecisionsHaveNone) {
    EXPECT_EQ(overallVerdict(made_up::finishedRun({made_up::work("vgg-16")}, 10)), std::nullopt);
    RunRecord run = healthyRun();
    Result& half = run.results.emplace_back(Result(run.results[0]));
    half.work.precision = Precision::fp16;
    half.status = Status::unsupported;
    EXPECT_EQ(verdictsOf(run).size(), 1);
    EXPECT_EQ(overallVerdict(run), true);
}

TEST(LossCurve, OnlyThePrecisionAndKernelsOfItsTestCanBeChanged) {
    const Catalog catalog{{{.name = "darknet19", .size = {256, 256}}}};
    TestSelection selection{.tests = {"training-health/darknet19"}};
    selection.precisions = {Precision::fp16};
    selection.kernels = KernelSet::portable;
    EXPECT_EQ(selectTests(selection, catalog).size(), 1);
    selection.batches = {3};
    EXPECT_THROW(selectTests(selection, catalog), UsageError);
}

TEST(LossCurve, IsSmoothedOverItsLastSteps) {
    std::vector<double> loss(12, 1);
    loss[0] = 11;
    EXPECT_THAT(smoothed(loss),
                ::testing::ElementsAre(11, 6, 13.0 / 3, 3.5, 3, 16.0 / 6, 17.0 / 7, 2.25, 19.0 / 9, 2, 1, 1));
}

}  // namespace
}  // namespace tensordyno
