#include "engine/analysis/judgement.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::finishedRun;
using made_up::work;
using ::testing::Contains;
using ::testing::HasSubstr;

RunRecord repeated(const std::vector<double>& speeds, const std::string& device = "vulkan:0") {
    RunRecord run = finishedRun({work("vgg-16")}, speeds.front(), device);
    for (const double speed : std::span(speeds).subspan(1))
        run.results.push_back(made_up::measured(work("vgg-16"), device, speed));
    return run;
}

Standing standingOf(const RunRecord& contender, const RunRecord& baseline) {
    const std::vector runs{baseline, contender};
    return judgeOverall(compareRuns(runs), 1, 0).judgement.value().standing;
}

TEST(Judgement, WithoutRepeatsOnlyALargeDifferenceCounts) {
    EXPECT_EQ(standingOf(repeated({100}), repeated({100})), Standing::inconclusive);
    EXPECT_EQ(standingOf(repeated({108}), repeated({100})), Standing::inconclusive);
    EXPECT_EQ(standingOf(repeated({115}), repeated({100})), Standing::faster);
    EXPECT_EQ(standingOf(repeated({100}), repeated({115})), Standing::slower);
    EXPECT_EQ(standingOf(repeated({175}, "cpu:0"), repeated({100}, "cpu:0")), Standing::inconclusive);
    EXPECT_EQ(standingOf(repeated({200}, "cpu:0"), repeated({100}, "cpu:0")), Standing::faster);

    RunRecord noisy = repeated({115});
    noisy.results[0].measurement.uncertainty = 0.06;
    EXPECT_EQ(standingOf(noisy, repeated({100})), Standing::inconclusive);
}

TEST(Judgement, RepeatsNarrowOrWidenTheMargin) {
    const RunRecord steady = repeated({99.9, 100, 100.1});
    EXPECT_EQ(standingOf(repeated({103.9, 104, 104.1}), steady), Standing::faster);
    EXPECT_EQ(standingOf(repeated({100.9, 101, 101.1}), steady), Standing::same);
    EXPECT_EQ(standingOf(repeated({105, 115, 125}), steady), Standing::inconclusive);
}

TEST(Judgement, RarelyCallsEqualDevicesDifferentHoweverNoisyTheirRepeats) {
    std::mt19937 random(1);
    for (const double noise : {0.002, 0.02, 0.1}) {
        std::lognormal_distribution speed(5.0, noise);
        const auto run = [&] { return repeated({speed(random), speed(random), speed(random)}); };
        int different = 0;
        for (int pair = 0; pair < 500; ++pair) {
            const Standing standing = standingOf(run(), run());
            different += standing == Standing::faster || standing == Standing::slower ? 1 : 0;
        }
        EXPECT_LE(different, 5) << noise;
    }
}

TEST(Judgement, FailedAndUnlikeWorkEntersNoMean) {
    std::vector runs{finishedRun({work("vgg-16"), work("resnet-50"), work("mobilenet-v2", 8)}, 10),
                     finishedRun({work("vgg-16"), work("resnet-50"), work("mobilenet-v2", 64)}, 30)};
    runs[1].results[1] = made_up::failed(work("resnet-50"), "cpu:0", Status::unsupported, "No.");
    const OverallJudgement overall = judgeOverall(compareRuns(runs), 1, 0);
    EXPECT_EQ(overall.sharedRows, 1U);
    EXPECT_DOUBLE_EQ(overall.judgement.value().ratio, 3);

    runs[1] = finishedRun({work("inception-v3")}, 30);
    EXPECT_THAT(standingText(compareWhatIsShared(runs), 1, 0), HasSubstr("Not ranked"));
}

TEST(Comparison, LooksAcrossPrecisionsOnlyWhenNothingElseIsSharedAndSaysSo) {
    tensordyno::Test half = work("vgg-16");
    half.precision = Precision::fp16;
    RunRecord both = finishedRun({work("vgg-16"), half}, 10, "vulkan:0");
    both.results[1] = made_up::measured(half, "vulkan:0", 25);
    const RunComparison comparison = compareWhatIsShared({&both, 1});
    ASSERT_EQ(comparison.rows.size(), 1U);
    EXPECT_EQ(comparison.contenders.at(1).precision, Precision::fp16);
    EXPECT_EQ(judgementText(judge(comparison, comparison.rows[0], 1, 0).value()), "2.50× (faster)");
    EXPECT_THAT(comparison.caveats, Contains("Precisions differ: fp16; fp32."));

    const std::vector twice{both, both};
    EXPECT_EQ(compareWhatIsShared(twice).across, Across());
}

TEST(Comparison, AcrossBatchesTakesTheFastestAndNamesIt) {
    RunRecord sweep = finishedRun({work("vgg-16", 1), work("vgg-16", 8), work("vgg-16", 64)}, 10);
    sweep.results[1] = made_up::measured(work("vgg-16", 8), "cpu:0", 40);
    const std::vector runs{finishedRun({work("vgg-16", 112)}, 10), sweep};
    EXPECT_EQ(comparisonTable(compareWhatIsShared(runs), 0).at(1).back(), "40.0 (batch 8) · 4.00× (faster)");
    const RunComparison strict = compareRuns(runs);
    EXPECT_EQ(sweepsOf(strict).at(0).size(), 4U);
    EXPECT_TRUE(sweepsOf(compareRuns({runs.data(), 1})).empty());
}

}  // namespace
}  // namespace tensordyno
