#include <gmock/gmock.h>

#include "engine/analysis/comparison.h"
#include "engine/analysis/scores.h"
#include "engine/analysis/team_result.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/planning/cluster.h"
#include "engine/planning/rerun.h"
#include "tests/made_up_team.h"

namespace tensordyno {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TeamPlan planOf(int cards) {
    TeamPlan plan;
    for (int card = 0; card < cards; ++card) plan.members.push_back({.device = "cuda:" + std::to_string(card)});
    return plan;
}

std::string verdictOn(const RunRecord& run) {
    EXPECT_EQ(overallVerdict(run), verdictsOf(run).back().passes);
    return verdictText(verdictsOf(run).back());
}

Result& firstResult(RunRecord& run, const std::string& device, const std::string& model) {
    return *std::ranges::find_if(run.results,
                                 [&](const Result& each) { return each.device == device && each.work.model == model; });
}

TEST(Teams, ScaleOverPowersOfTwoAndAll) {
    const Result team = made_up::teamTraining(made_up::work("resnet-50", 8, Mode::training), planOf(6));
    EXPECT_THAT(team.measurement.scaling, ElementsAre(ScalingPoint{1, 100, 1}, ScalingPoint{2, 190, 0.95},
                                                      ScalingPoint{4, 360, 0.9}, ScalingPoint{6, 510, 0.85}));
    EXPECT_EQ(team.measurement.throughput, 510);
    EXPECT_EQ(team.flops, 6 * *team.members[0].flops);
    EXPECT_EQ(team.measurement.slowest, "cuda:5");
}

TEST(Teams, FailWithTheMemberAtFaultAndNoSpeed) {
    const auto work = made_up::work("resnet-50");
    const Result team = combineResults(
        planOf(3), {made_up::measured(work, "", 5), made_up::failed(work, "", Status::cancelled, "Another."),
                    made_up::failed(work, "", Status::invalid, "Wrong.")});
    EXPECT_EQ(team.status, Status::invalid);
    EXPECT_EQ(team.reason, "On cuda:2: Wrong.");
    EXPECT_FALSE(team.measurement.throughput);
}

TEST(Teams, GetNoScoreOfOneDevice) {
    const RunRecord run = made_up::finishedRunOf({.suite = "standard", .together = true});
    ASSERT_FALSE(scoresOf(run).empty());
    for (const Score& score : scoresOf(run)) EXPECT_FALSE(score.hasFigures());
}

TEST(Hosts, AreReadAsMpirunReadsThem) {
    EXPECT_THAT(parseHosts("a, b.lab:4,c,c"), ElementsAre(HostChoice{"a"}, HostChoice{"b.lab", 4}, HostChoice{"c", 2}));
    for (const char* text : {"", "a,,b", "a:0", "a:65", "a:x", "a b", "$(reboot)", "-v"})
        EXPECT_THROW(parseHosts(text), UsageError) << text;
}

TEST(Hosts, SeatARankOnEachGpuOrElseOnTheCpu) {
    const std::vector<RankSurvey> hosts{{{.name = "a"}, made_up::machine(true)},
                                        {{.name = "b"}, made_up::machine(false)}};
    const Cluster cluster = placeRanks(ranksOnHosts(parseHosts("a,b"), hosts, {}), {}, {.launcher = Launcher::mpirun});
    EXPECT_THAT(cluster.plan.members,
                ElementsAre(Member{"a", "vulkan:0"}, Member{"a", "vulkan:2"}, Member{"b", "cpu:0"}));
    EXPECT_THAT(cluster.notices, ElementsAre(HasSubstr("On b no GPU was found")));
    EXPECT_THAT(describeTeam(cluster.plan, cluster.inventory).name, testing::EndsWith(" on 2 hosts"));
}

TEST(Acceptance, RunsPeaksThenTheTeamThenTheBurnInWhichAloneTakesALongDuration) {
    const std::vector<tensordyno::Test> tests =
        selectTests({.suite = "acceptance", .durationS = 3600}, made_up::catalog());
    const std::vector<Job> jobs =
        arrangeJobs({{.device = "cuda:0", .tests = tests}, {.device = "cuda:1", .tests = tests}});
    ASSERT_EQ(jobs.size(), 5);
    EXPECT_EQ(jobs[2].team, planOf(2));
    EXPECT_EQ(jobs[2].tests.back().id, "acceptance/scaling");
    EXPECT_FALSE(jobs[2].tests.back().rule.durationS);
    EXPECT_EQ(jobs[4].tests.at(0).rule.durationS, 3600);
}

TEST(Acceptance, IsNoComparisonOfUnlikeWork) {
    const std::vector runs{made_up::acceptanceOf(2)};
    EXPECT_THAT(compareRuns(runs).caveats, testing::Not(testing::Contains(testing::HasSubstr("work differs"))));
}

TEST(Acceptance, PassesASoundMachineAndListsItsCards) {
    const RunRecord run = made_up::acceptanceOf(4, 4);
    EXPECT_EQ(verdictOn(run), "acceptance: pass. It has 4 devices, as expected, and no test found a fault.");
    const TitledTable cards = teamTablesOf(run).front();
    ASSERT_EQ(cards.rows.size(), 5);
    EXPECT_THAT(cards.rows[4], testing::IsSupersetOf({"0000:03:00.0", "uuid-3", "PCIe 4.0 x16, of 5.0 x16"}));
    EXPECT_EQ(prepareRunAgain(run.info, {.devices = singleDevicesOf(run.info)}, made_up::catalog()).request,
              run.info.request);
}

TEST(Acceptance, FailsForEachKindOfFault) {
    EXPECT_EQ(verdictOn(made_up::acceptanceOf(3, 4)), "acceptance: fail. It has 3 devices, and not the 4 expected.");
    RunRecord run = made_up::acceptanceOf(4);
    firstResult(run, "cuda:1", "peak:upload:pinned").link->width = 8;
    for (const char* model : {"peak:upload:pinned", "peak:upload:pageable"})
        firstResult(run, "cuda:2", model).link->generation = 3;
    firstResult(run, "cuda:3", "burn-in").newEccErrors = EccErrors{1, 0};
    firstResult(run, "together", "link:pairs").status = Status::timedOut;
    EXPECT_EQ(verdictOn(run),
              "acceptance: fail. cuda:1 has 8 of its 16 PCIe lanes. cuda:2 is on PCIe 3.0, below its sibling cuda:0. "
              "Device to device together ended as timed-out. cuda:3 failed its burn-in.");
}

TEST(Acceptance, IsNotPassedByTheCpuOrByAStoppedRun) {
    RunRecord run = made_up::acceptanceOf(2);
    run.results.back().status = Status::cancelled;
    EXPECT_EQ(verdictOn(run), "acceptance: no verdict. Not every test has run.");
    Inventory bare = made_up::machine(false);
    bare.problems = {{.cause = "No API reaches the GPU", .kind = ProblemKind::unreachedCard}};
    run.info.request.deviceCount = countDevices(bare, selectDevices({}, bare).ids, std::nullopt);
    EXPECT_EQ(verdictOn(run), "acceptance: fail. No GPU was found. No API reaches the GPU.");
}

}  // namespace
}  // namespace tensordyno
