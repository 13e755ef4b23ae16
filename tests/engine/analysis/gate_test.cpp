// The gate for scripts, and what must travel with a figure.
#include "engine/analysis/gate.h"

#include <gmock/gmock.h>

#include "engine/analysis/judgement.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "tests/made_up_team.h"

namespace tensordyno {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Three tests, three times, on each of so many cards.
RunRecord runOf(const std::string& id, int cards = 1) {
    RunRecord run = made_up::runOnCards(cards, id);
    run.info.request.repeats = 3;
    run.results.clear();
    for (Job& job : run.info.request.jobs) job.tests.resize(3);
    for (const auto& [device, test, repeat] : scheduleOf(run.info.request))
        run.results.emplace_back(made_up::measured(test, device, 100)).repeat = repeat;
    return run;
}

class Gate : public ::testing::Test {
protected:
    [[nodiscard]] std::vector<std::string> shortfalls(Across across = {}) const {
        return shortfallsOf(compareRuns(runs, across), 0, 0.05);
    }

    static void fail(Result& result, Status status) {
        result.status = status;
        result.measurement.throughput.reset();
    }

    std::vector<RunRecord> runs{runOf("aaaaaaaaaaaa"), runOf("bbbbbbbbbbbb")};
};

TEST_F(Gate, PassesAnEqualRun) { EXPECT_THAT(shortfalls(), IsEmpty()); }

TEST_F(Gate, FailsIfEitherRunWasKilled) {
    for (const std::size_t killed : {0, 1}) {
        runs = {runOf("aaaaaaaaaaaa"), runOf("bbbbbbbbbbbb")};
        runs[killed].results.resize(1);
        runs[killed].info.state = RunState::interrupted;
        EXPECT_THAT(shortfalls(),
                    AllOf(Contains(HasSubstr("did not reach its end")), Contains(HasSubstr("2 of 3 repeats not run"))));
    }
}

TEST_F(Gate, FailsATestThatWasLeftOut) {
    std::erase_if(runs[1].results, [](const Result& result) { return result.test == "ai-benchmark/2.1"; });
    EXPECT_THAT(shortfalls(), ElementsAre(AllOf(HasSubstr("2.1"), HasSubstr("was not run"))));
}

TEST_F(Gate, FailsFailedRepeatsWhichEveryViewShows) {
    fail(runs[1].results[0], Status::crashed);
    fail(runs[1].results[3], Status::invalid);
    EXPECT_THAT(shortfalls(), ElementsAre(HasSubstr("2 of 3 repeats failed")));
    const RunComparison comparison = compareRuns(runs);
    EXPECT_THAT(comparisonTable(comparison, 0).at(1).back(), HasSubstr("(2 of 3 repeats failed)"));
    EXPECT_THAT(comparison.caveats, ElementsAre(HasSubstr("failed repeats in 1 test")));
}

TEST_F(Gate, ExcusesOnlyWhatNeitherRunHasRoomFor) {
    for (const Status status : {Status::outOfMemory, Status::invalid}) {
        for (RunRecord& run : runs) {
            for (const std::size_t index : {0, 3, 6}) fail(run.results[index], status);
        }
        EXPECT_EQ(shortfalls().empty(), status == Status::outOfMemory);
    }
}

TEST_F(Gate, FailsABatchThatNoLongerFitsEvenAcrossBatches) {
    std::vector<RunRecord> sweeps(2,
                                  made_up::finishedRun({made_up::work("vgg-16", 1), made_up::work("vgg-16", 32)}, 10));
    sweeps[1].info.id = "bbbbbbbbbbbb";
    sweeps[1].results[1] = made_up::failed(made_up::work("vgg-16", 32), "cpu:0", Status::outOfMemory, "Too large.");
    const RunComparison comparison = compareRuns(sweeps, {.batches = true});
    EXPECT_THAT(shortfallsOf(comparison, 0, 0.05), ElementsAre(HasSubstr("no longer fits at batch 32")));
    EXPECT_THAT(shortfallsOf(comparison, 1, 0.05), IsEmpty());
}

TEST_F(Gate, FailsARunThatLacksACard) {
    runs[0] = runOf("aaaaaaaaaaaa", 2);
    EXPECT_THAT(shortfalls(), ElementsAre(AllOf(HasSubstr("Run bbbbbb lacks"), HasSubstr("Accelerator 1"))));
}

TEST_F(Gate, HoldsAnotherCardAgainstTheBaseline) {
    runs[1].info.devices[0].name = "Its successor";
    EXPECT_THAT(shortfalls(), IsEmpty());
}

using Qualifiers = Gate;

TEST_F(Qualifiers, StandBesideTheFigureAndInTheCaveats) {
    Result& result = runs[1].results[0];
    result.notes = {untunedNote(7), sharedDeviceNote};
    result.sensors = Telemetry{.throttles = std::vector{Throttle::thermal}};
    const RunComparison comparison = compareRuns(runs);
    EXPECT_THAT(comparisonTable(comparison, 0).at(1).back(),
                HasSubstr("(throttled, shared its device, not fully tuned)"));
    EXPECT_THAT(comparison.caveats, ElementsAre(HasSubstr("not fully tuned in 1 test; shared its device in 1 test")));
    EXPECT_EQ(statusText(runs[1].info, result), "verified, throttled, shared its device, not fully tuned");
}

TEST_F(Qualifiers, TravelIntoAScore) {
    RunRecord run = made_up::runOnCards(1);
    run.results[5].notes = {untunedNote(1)};
    run.info.imported = true;
    EXPECT_THAT(scoreLine(scoresOf(run).at(0)), HasSubstr("(imported, not fully tuned)"));
}

TEST_F(Qualifiers, NameWhatDiffersBetweenTwoMachinesOrBuilds) {
    for (RunRecord& run : runs) {
        run.info.system = {.os = "System " + run.info.id, .cpu = "Processor " + run.info.id};
        run.info.devices[0].threads = run.info.id[0];
        run.info.engineBuild = run.info.id;
    }
    EXPECT_THAT(compareRuns(runs).caveats, ElementsAre(HasSubstr("Threads differ"), HasSubstr("Processors differ"),
                                                       HasSubstr("Systems differ"), HasSubstr("(build bbbbbbbbbbbb)")));
}

TEST(Acceptance, OfAPartOfTheSuiteHasNoVerdict) {
    RunRecord run = made_up::acceptanceOf(1, 1);
    ASSERT_EQ(overallVerdict(run), true);
    std::erase_if(run.info.request.jobs, [](const Job& job) { return !isBurnIn(job); });
    std::erase_if(run.results, [](const Result& result) { return result.work.model != burnInName; });
    EXPECT_EQ(overallVerdict(run), std::nullopt);
    EXPECT_EQ(verdictsOf(run).back().reason, "Only a part of the suite was run.");
}

TEST(Acceptance, CountsEachGpuOnceAndNothingElse) {
    const Inventory machine = made_up::machine(true);
    EXPECT_EQ(countDevices(machine, {"cpu:0", "vulkan:3"}, 1).found, 0);
    EXPECT_EQ(countDevices(machine, {"vulkan:0", "vulkan:1", "vulkan:2"}, 1).found, 2);
}

TEST(BurnInVerdict, StatesTheTimeUnderLoadAndNeedsEveryDevice) {
    RunRecord run = made_up::acceptanceOf(2);
    run.info.request.deviceCount.reset();
    run.results.back().measurement.timedS = 600;
    EXPECT_THAT(verdictsOf(run).back().reason, HasSubstr("600 s under load"));
    ASSERT_EQ(overallVerdict(run), true);
    run.results.back().status = Status::unsupported;
    EXPECT_EQ(overallVerdict(run), std::nullopt);
}

}  // namespace
}  // namespace tensordyno
