#include "engine/core/microbenchmark.h"

#include <gmock/gmock.h>

#include <set>

#include "engine/analysis/gate.h"
#include "engine/analysis/profile.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/core/quantities.h"
#include "engine/planning/run_setup.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<Test> select(const TestSelection& selection) { return selectTests(selection, made_up::catalog()); }

TEST(MicrobenchmarkNames, HaveOneSpelling) {
    for (const auto& [typed, kept] : std::vector<std::pair<std::string, std::string>>{
             {"conv:64X56x56: 128x3x3 :P1x1:s1:forward", "conv:64x56x56:128x3x3:p1"},
             {"conv:1x161x700:32x5x20:data-gradient:p0x8:s2", "conv:1x161x700:32x5x20:s2:p0x8:data-gradient"},
             {"gemm:35x08457x2048:add:nn", "gemm:35x8457x2048:add"},
             {"rnn:GRU:512x25", "rnn:gru:512x25"}}) {
        EXPECT_EQ(select({.models = {typed}}).at(0).model, kept);
    }
}

TEST(MicrobenchmarkNames, ThatMakeNoSenseAreRefused) {
    for (const char* name : {"conv:", "conv:3x8x8", "conv:3x8x8:4x3", "conv:3x8x8:4x9x9", "conv:3x8x8:4x3x3:s0",
                             "conv:0x8x8:4x3x3", "conv:3x8x8:4x3x3:q1", "conv:3x8x8:4x1x1:s4:ceil", "gemm:4x4",
                             "gemm:4x4x4:tt", "gemm:4x4x4:tn:nt", "gemm:4x4x99999999999999999999", "rnn:lstm",
                             "rnn:elman:8x8", "rnn:gru:8x5000", "peak:all", "peak:upload:sideways"}) {
        EXPECT_THROW(select({.models = {name}}), UsageError) << name;
        EXPECT_EQ(modelOf({}, name).title, name);
    }
    EXPECT_THROW(select({.models = {"conv:65536x8192x8192:65536x3x3"}}), UsageError);
    EXPECT_THROW(select({.models = {"conv:3x8x8:4x3x3"}, .batches = {largestBatch}}), UsageError);
    EXPECT_THROW(select({.models = {"gemm:4x4x4"}, .sizes = {Sizes{64, 64}}}), UsageError);
    EXPECT_THROW(select({.models = {"resnet-50"}, .precisions = {Precision::fp64}}), UsageError);
    EXPECT_THROW(select({.suite = "burn-in", .iterations = 5}), UsageError);
}

TEST(MicrobenchmarkSuites, NameEachTestOnceAndInTheKeptSpelling) {
    for (const Suite& suite : allSuites()) {
        std::set<std::string> ids;
        for (const tensordyno::Test& test : suite.tests) {
            EXPECT_TRUE(ids.insert(test.id).second) << test.id;
            EXPECT_EQ(isMicrobenchmark(test.model) ? infoOf(parseMicrobenchmark(test.model)).name : test.model,
                      test.model);
        }
    }
    EXPECT_EQ(select({.suite = "conv-layers"}).size(), 15 * 3 * 2);
    for (const tensordyno::Test& test : findSuite("deepbench").tests)
        EXPECT_EQ(select({.tests = {"deepbench-full/" + idWithinSuite(test.id)}}).at(0).model, test.model);
}

TEST(MicrobenchmarkSuites, AreFilteredByWhatTheirIdsName) {
    std::vector<std::string> ids;
    for (const auto& test : select({.tests = {"peak/matrix", "peak/memory"}, .precisions = {Precision::fp8}}))
        ids.push_back(test.id);
    EXPECT_THAT(ids, ElementsAre("peak/matrix/fp8", "peak/memory"));
    const auto layer = select({.tests = {"conv-layers/overfeat_L1"}, .batches = {2}, .kernels = KernelSet::vendor});
    ASSERT_EQ(layer.size(), 3);
    EXPECT_EQ(layer[2].id, "conv-layers/overfeat_L1/weight-gradient/vendor");
    EXPECT_EQ(layer[2].batch, 2);
}

TEST(OwnLayer, RunsInEveryDirectionWithBothKernelsSideBySide) {
    RunRecord run = made_up::finishedRunOf({.suite = "conv-layers", .layers = {"8x9x9:4x3x3:p1"}});
    ASSERT_EQ(run.results.size(), 6);
    EXPECT_EQ(run.results[3].work.model, "conv:8x9x9:4x3x3:p1:data-gradient");
    const RunComparison comparison = compareRuns({&run, 1});
    ASSERT_EQ(comparison.contenders.size(), 2);
    EXPECT_THAT(comparison.contenders[1].name, HasSubstr("vendor kernels"));
    ASSERT_EQ(comparison.rows.size(), 3);
    EXPECT_EQ(comparison.rows[1].cells[1].speed->repeats.size(), 1);
    EXPECT_THROW(select({.suite = "quick", .layers = {"8x9x9:4x3x3"}}), UsageError);
}

TEST(Link, IsAWarningOnlyBelowTheCardsBest) {
    Result result{.work = {.model = "peak:upload:pinned"}};
    for (const PcieLink& link : {PcieLink{3, 16, 4, 16}, {4, 8, 4, 16}}) {
        result.link = link;
        EXPECT_THAT(remarksOn(result), ElementsAre(HasSubstr("Warning")));
    }
    result.link = {4, 16, 4, 16};
    EXPECT_THAT(remarksOn(result), ElementsAre("The link is PCIe 4.0 x16, the card's best."));
}

TEST(Profile, IsSummedUpByLayer) {
    Result result = made_up::measured(made_up::work("vgg-16"), "cpu:0", 1000);
    made_up::addProfile(result);
    EXPECT_THAT(profileTable(result).at(1),
                ElementsAre("conv1", "2.000", "3.000", "0.250", "91.3%", "8.00 GFLOP", "1.52 TFLOP/s", "101 MB",
                            "19.2 GB/s", "weight gradient: large tiles"));
    EXPECT_THAT(profileSummary(result), HasSubstr("4 steps take 5.75 ms, which is 72% of a pass"));
    result.peakFlopsPerS = 16e12;
    EXPECT_EQ(shareOfPeakText(result), "50%");
}

/// Three cards, of which the last is another model.
class BurnIn : public ::testing::Test {
protected:
    BurnIn() {
        const Inventory inventory{.devices = {made_up::route("cuda:0", "0000:01:00.0", "a"),
                                              made_up::route("cuda:1", "0000:02:00.0", "b"),
                                              made_up::route("cuda:2", "0000:03:00.0", "c", "Another card")}};
        const std::vector<tensordyno::Test> tests = select({.suite = "burn-in"});
        RunRequest request;
        for (const DeviceInfo& device : inventory.devices) {
            request.jobs.push_back({.device = device.id, .tests = tests});
            run.results.push_back(made_up::measured(tests.at(0), device.id, 10));
            run.results.back().measurement.deviceSamplesMs.assign(40, 100);
        }
        run.info = prepareRun(request, "", inventory, {});
        run.info.state = RunState::finished;
    }

    [[nodiscard]] std::vector<std::string> verdicts() const {
        std::vector<std::string> words;
        for (const DeviceVerdict& verdict : verdictsOf(run))
            words.emplace_back(verdict.passes ? verdictWord(*verdict.passes) : "none");
        return words;
    }

    RunRecord run;
};

TEST_F(BurnIn, FailsACardMoreThanFivePercentBehindItsSibling) {
    run.results[2].measurement.deviceSamplesMs.assign(40, 300);
    run.results[1].measurement.deviceSamplesMs.assign(40, 100 / 0.951);
    EXPECT_TRUE(succeeded(run));
    run.results[1].measurement.deviceSamplesMs.assign(40, 100 / 0.949);
    EXPECT_THAT(verdicts(), ElementsAre("pass", "fail", "pass"));
    EXPECT_EQ(verdictsOf(run)[1].reason, "It is 5.1% behind its sibling cuda:0.");
    EXPECT_FALSE(succeeded(run));
}

TEST_F(BurnIn, FailsACardThatSlowsDownButNoProcessor) {
    std::fill_n(run.results[2].measurement.deviceSamplesMs.rbegin(), 15, 100 / 0.9);
    EXPECT_EQ(verdictsOf(run)[2].reason, "It slowed down by 10.0% under the load.");
    run.info.devices[2].kind = DeviceKind::cpu;
    EXPECT_EQ(overallVerdict(run), true);
}

TEST_F(BurnIn, FailsOnEccErrorsAndTheBoardsSlowdownButNotOnRegulation) {
    run.results[0].newEccErrors = {.corrected = 1};
    run.results[1].sensors = Telemetry{.throttles = std::vector{Throttle::thermal, Throttle::hardware}};
    run.results[2].sensors = Telemetry{.throttles = std::vector{Throttle::power, Throttle::thermal}};
    run.results[2].newEccErrors = EccErrors();
    EXPECT_THAT(verdicts(), ElementsAre("fail", "fail", "pass"));
}

TEST_F(BurnIn, PassesNothingThatDidNotFinish) {
    const tensordyno::Test& test = run.info.request.jobs[0].tests[0];
    run.results = {made_up::failed(test, "cuda:0", Status::cancelled, ""),
                   made_up::failed(test, "cuda:1", Status::crashed, ""),
                   made_up::failed(test, "cuda:2", Status::outOfMemory, "")};
    EXPECT_THAT(verdicts(), ElementsAre("none", "fail", "none"));
}

TEST_F(BurnIn, IsGatedCardByCardAgainstAnEarlierRun) {
    run.info.id = "aaaaaaaaaaaa";
    run.results[2].measurement.throughput = 3;
    std::vector runs{run, run};
    runs[1].info.id = "bbbbbbbbbbbb";
    runs[1].results[0].measurement.throughput = 9.6;
    EXPECT_THAT(shortfallsOf(compareRuns(runs), 0, 0.05), IsEmpty());
    runs[1].results[1].measurement.throughput = 9.4;
    runs[1].results[2] = made_up::failed(run.info.request.jobs[0].tests[0], "cuda:2", Status::invalid, "");
    EXPECT_THAT(shortfallsOf(compareRuns(runs), 0, 0.05),
                ElementsAre(HasSubstr("6.0% slower"), HasSubstr("ended as invalid")));
    runs[1].results.clear();
    EXPECT_THAT(shortfallsOf(compareRuns(runs), 0, 0.05), ::testing::Contains(HasSubstr("was not run")).Times(3));
}

TEST(Percentages, AreReadWithOrWithoutTheirSign) {
    for (const char* text : {"5%", "5", " 5 %", "5.0%"}) EXPECT_DOUBLE_EQ(parsePercentage("it", text), 0.05);
    for (const char* text : {"", "%", "0.05", "-5%", "101%", "nan", "five"})
        EXPECT_THROW(parsePercentage("it", text), UsageError);
}

}  // namespace
}  // namespace tensordyno
