#include "engine/analysis/scores.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <array>

#include "engine/analysis/comparison.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/core/json.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::finishedRunOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The means of a published log: a Titan V under DirectML.
constexpr std::array<double, 42> titanVMs{
    56.2, 1268, 87.4, 447, 89.6, 412, 89.4, 370, 68.5, 276, 109, 403,  112,  86.8, 131, 117, 719, 151,  242, 843,  176,
    159,  479,  203,  329, 484,  493, 550,  488, 233,  556, 349, 1506, 1086, 398,  672, 474, 989, 2643, 681, 1388, 335};

RunRecord titanVRun() {
    RunRecord run = finishedRunOf({.suite = "ai-benchmark"});
    EXPECT_EQ(run.results.size(), titanVMs.size());
    for (std::size_t index = 0; index < titanVMs.size(); ++index)
        run.results.at(index).measurement.meanMs = titanVMs.at(index);
    return run;
}

void fail(RunRecord& run, const std::string& test, Status status) {
    Result& result = *std::ranges::find(run.results, test, &Result::test);
    result.status = status;
    result.measurement.meanMs = result.measurement.medianMs = result.measurement.throughput = std::nullopt;
}

TEST(AiScore, IsThePublishedOneForThePublishedTimes) {
    const Score score = scoresOf(titanVRun()).at(0);
    EXPECT_EQ(score.figures, (ScoreFigures{6468, 5271, 11739}));
    EXPECT_EQ(scoreLine(score),
              "AI Score: 11739 points (inference 6468 · training 5271) · fp32 · best kernels · suite version 1");
    EXPECT_TRUE(remarksOn(score).empty());
}

TEST(AiScore, LosesNoPointToRounding) {
    RunRecord run = titanVRun();
    for (const double speedUp : {1, 2, 3, 10}) {
        for (std::size_t index = 0; index < run.results.size(); ++index)
            run.results[index].measurement.meanMs =
                run.info.scoring.at(0).tests.at(index).referenceMs.value() / speedUp;
        EXPECT_EQ(scoresOf(run).at(0).figures.total, 20'000 * speedUp);
    }
}

TEST(AiScore, AHalfWithAFailedOrMissingTestHasNoneAndNamesIt) {
    RunRecord run = titanVRun();
    fail(run, "ai-benchmark/8.3", Status::outOfMemory);
    Score score = scoresOf(run).at(0);
    EXPECT_EQ(score.figures, (ScoreFigures{.inference = 6468}));
    EXPECT_THAT(score.missing, ElementsAre("ai-benchmark/8.3"));
    EXPECT_THAT(score.reasons, ElementsAre("No training score: it lacks 8.3 (out-of-memory)."));

    run.results.pop_back();
    score = scoresOf(run).at(0);
    EXPECT_FALSE(score.hasFigures());
    EXPECT_EQ(score.reasons.at(0), "No inference score: it lacks 19.1 (not run).");
}

TEST(AiScore, APartOfTheSuiteScoresOnlyAWholeHalf) {
    const Score half = scoresOf(finishedRunOf({.suite = "ai-benchmark", .modes = {Mode::training}})).at(0);
    EXPECT_TRUE(half.figures.training && !half.figures.inference && !half.figures.total);
    EXPECT_THAT(half.reasons, ElementsAre(HasSubstr("all 24 inference tests (not run)")));
    EXPECT_EQ(scoresOf(finishedRunOf({.tests = {"ai-benchmark/5.1"}})).at(0).missing.size(), 41U);
    EXPECT_TRUE(scoresOf(finishedRunOf({.suite = "quick"})).empty());
}

TEST(Scores, AnOverrideGivesNoneAndSaysWhich) {
    const std::vector<std::pair<TestSelection, std::string>> overrides{
        {{.batches = {10}}, "batch"},
        {{.batches = {largestBatch}}, "batch"},
        {{.sizes = {Sizes::ofLength(64)}}, "size"},
        {{.optimizer = Optimizer::momentum}, "optimizer"},
        {{.iterations = 22}, "pass rule"},
        {{.durationS = 1}, "pass rule"},
        {{.variant = Variant::small}, "variant"}};
    for (const char* suite : {"ai-benchmark", "standard"}) {
        for (auto [selection, subject] : overrides) {
            selection.suite = suite;
            if (selection.optimizer && selection.suite == "ai-benchmark") continue;  // which refuses another one
            const Score score = scoresOf(finishedRunOf(selection)).at(0);
            EXPECT_FALSE(score.hasFigures()) << subject;
            EXPECT_THAT(score.reasons, ElementsAre("No score: the run changed the suite's " + subject + "."));
        }
    }
}

TEST(Scores, CarryTheirPrecisionAndKernels) {
    const std::vector<Score> scores = scoresOf(finishedRunOf({.suite = "ai-benchmark",
                                                              .precisions = {Precision::fp32, Precision::bf16},
                                                              .kernels = KernelSet::portable,
                                                              .optimizer = Optimizer::adam}));
    ASSERT_EQ(scores.size(), 2U);
    EXPECT_TRUE(scores[0].figures.total && scores[1].figures.total);
    EXPECT_EQ(scoreConditions(scores[1]), "bf16 · portable kernels · suite version 1");
}

TEST(Scores, RepeatsGiveTheMedianOfTheCompleteRounds) {
    RunRecord run = titanVRun();
    const std::vector<Result> first = run.results;
    run.info.request.repeats = 1;
    for (const double slowness : {4.0, 0.5}) {
        for (Result result : first) {
            result.repeat = run.info.request.repeats;
            *result.measurement.meanMs *= slowness;
            run.results.push_back(result);
        }
        ++run.info.request.repeats;
    }
    EXPECT_EQ(scoresOf(run).at(0).figures.total, 11739);
    EXPECT_THAT(remarksOn(scoresOf(run).at(0)), ElementsAre(HasSubstr("3 rounds scored from 2934 to 23480")));

    fail(run, "ai-benchmark/1.2", Status::crashed);
    const Score score = scoresOf(run).at(0);
    EXPECT_EQ(score.figures.training, (1317 + 10543) / 2);
    EXPECT_THAT(score.reasons, ElementsAre("The training score is from 2 of 3 rounds: the rest lack 1.2 (crashed)."));
}

TEST(StandardScore, IsTheGeometricMeanOfGflopsForEachPrecision) {
    RunRecord run = finishedRunOf({.suite = "standard"});  // 80 GFLOP/s throughout
    for (Result& result : run.results) {
        if (result.work.precision == Precision::fp16 && result.test == "standard/resnet-50-training")
            *result.measurement.medianMs /= 4096;
    }
    const std::vector<Score> scores = scoresOf(run);
    ASSERT_EQ(scores.size(), 2U);
    EXPECT_NEAR(scores[0].figures.total.value(), 80, 1e-9);
    EXPECT_NEAR(scores[1].figures.inference.value(), 80, 1e-9);
    EXPECT_NEAR(scores[1].figures.training.value(), 320, 1e-9);
    EXPECT_NEAR(scores[1].figures.total.value(), 160, 1e-9);
}

TEST(Scores, AStoredRunKeepsThoseOfItsOwnVersion) {
    RunRecord old = finishedRunOf({.tests = {"standard/resnet-50-inference", "standard/resnet-50-training"}});
    Scoring& scoring = old.info.scoring.at(0);
    scoring.version = 0;
    scoring.tests.resize(2);
    old.info = fromJson<RunInfo>(toJson(old.info));
    EXPECT_NEAR(scoresOf(old).at(0).figures.total.value(), 80, 1e-9);
    const std::vector runs{old, finishedRunOf({.suite = "standard"})};
    EXPECT_THAT(compareRuns(runs).caveats, ::testing::Contains("Versions of the Standard suite differ: 0; 1."));
}

TEST(Methods, AiBenchmarkDropsTheFirstPassUnlessItIsTheOnlyOne) {
    Result result{.work = {.method = Method::aiBenchmark}, .measurement = {.samplesMs = {500, 2, 4, 4, 4, 5, 5, 7, 9}}};
    summariseSamples(result, 10);
    EXPECT_EQ(result.measurement.firstPassMs, 500);
    EXPECT_EQ(result.measurement.meanMs, 5);
    EXPECT_EQ(result.measurement.deviationMs, 2);
    EXPECT_EQ(result.measurement.throughput, 2000);
    Result only{.work = {.method = Method::aiBenchmark}, .measurement = {.samplesMs = {500}}};
    summariseSamples(only, 10);
    EXPECT_EQ(only.measurement.meanMs, 500);
    EXPECT_FALSE(only.measurement.firstPassMs);
}

TEST(Methods, TfCnnBenchmarksTakesItsSpreadFromTheSpeeds) {
    Result result{.work = {.method = Method::tfCnnBenchmarks},
                  .measurement = {.samplesMs = {100, 200, 400, 400}}};  // 40, 20, 10, 10 a second
    summariseSamples(result, 4);
    EXPECT_DOUBLE_EQ(result.measurement.throughput.value(), 4000.0 / 275);
    EXPECT_NEAR(result.measurement.throughputError.value(), 6.12372, 1e-5);
    EXPECT_DOUBLE_EQ(result.measurement.jitter.value(), 1.4826 * 5);
}

}  // namespace
}  // namespace tensordyno
