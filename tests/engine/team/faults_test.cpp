// A member that fails ends only that test, and is named.
#include <csignal>

#include "tests/engine/team/team_fixture.h"

namespace tensordyno {
namespace {

class TeamFaults : public TeamTest {
protected:
    /// The faults strike the second test, which has the larger buffers.
    [[nodiscard]] Reply sumThrice(const QString& options = "") const {
        return cli(
            "run --json --device cuda:0,cuda:1,cuda:2 --iterations 2 "
            "--model link:all-reduce:100,link:all-reduce:50000,link:all-reduce:200 " +
            options);
    }
};

TEST_F(TeamFaults, ADeadMemberIsNamedAndTheTeamStartsAgain) {
    strikeSecondCard("killed");
    const Reply run = sumThrice();
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "crashed", "ok"));
    EXPECT_THAT(reasonOf(run, 1), HasSubstr("The runner of cuda:1 crashed"));
    EXPECT_EQ(cli("show last --json").statuses(), run.statuses());
}

TEST_F(TeamFaults, SoIsOneThatLosesItsDevice) {
    strikeSecondCard("lost");
    const Reply run = sumThrice();
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "crashed", "ok"));
    EXPECT_THAT(reasonOf(run, 1), testing::StartsWith("On cuda:1: "));
}

TEST_F(TeamFaults, AHungMemberIsToldFromThoseThatWaitForIt) {
    strikeSecondCard("hang");
    const Reply run = sumThrice("--silence-limit 8");
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "timed-out", "ok"));
    EXPECT_THAT(reasonOf(run, 1), testing::StartsWith("cuda:1 made no progress for 8 s"));
}

TEST_F(TeamFaults, AMemberWithoutMemoryLeavesTheOthersInStep) {
    strikeSecondCard("no-memory");
    const Reply run = sumThrice();
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "out-of-memory", "ok"));
    EXPECT_THAT(reasonOf(run, 1), testing::StartsWith("On cuda:1: "));
}

// Field report 25.
TEST_F(TeamFaults, AStalledCopyNamesThePairAndWorksThroughTheHost) {
    strikeSecondCard("stalled-link", "0");
    const QString pairs =
        "run --json --test interconnect/pairs --device cuda:0,cuda:1,cuda:2 --memory-limit 1MiB --silence-limit 8";
    const Reply run = cli(pairs);
    EXPECT_THAT(run.statuses(), ElementsAre("timed-out"));
    EXPECT_THAT(reasonOf(run, 0),
                testing::AllOf(HasSubstr("between cuda:0, cuda:1 stood still"), HasSubstr("--transport host")));
    EXPECT_THAT(cli(pairs + " --transport host").statuses(), ElementsAre("ok"));
}

TEST_F(TeamFaults, OneChangedBitIsFoundInSumsCopiesAndGradients) {
    strikeSecondCard("corrupt-link", "0");
    const QString run = "run --json --device cuda:0,cuda:1 --iterations 1 ";
    const Reply links = cli(run + "--model link:all-reduce:100,link:pairs --memory-limit 1MiB");
    EXPECT_THAT(links.statuses(), Each("invalid"));
    EXPECT_THAT(reasonOf(links, 0), testing::AllOf(HasSubstr("On cuda:1"), HasSubstr("first at byte 399")));
    EXPECT_THAT(reasonOf(links, 1), HasSubstr("from cuda:0 arrived changed"));
    const nlohmann::json training = resultOf(cli(run + "--together --mode training" + tinyModel));
    EXPECT_EQ(training["status"], "invalid");
    EXPECT_EQ(training["throughput"], nullptr);
}

TEST_F(TeamFaults, AFrozenMemberIsNamedAndKilled) {
    const auto process = start(QString("run --json --device cuda:0,cuda:1 --duration 2 --silence-limit 8") + twoSums);
    ASSERT_TRUE(waitForProgressLine(*process, "[2/2]"));
    for (const int runner : ownProcesses("tensordyno-runner")) {
        if (contentsOf(QString("/proc/%1/cmdline").arg(runner)).split('\0').at(2) == "1") kill(runner, SIGSTOP);
    }
    const Reply run = finish(*process);
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "timed-out"));
    EXPECT_THAT(reasonOf(run, 1), testing::StartsWith("cuda:1 gave no sign of life"));
}

TEST_F(TeamFaults, MembersFollowAKilledProgram) {
    const auto process = start(QString("run --device cpu:0,vulkan:0 --duration 2") + twoSums);
    ASSERT_TRUE(waitForProgressLine(*process, "[2/2]"));
    ASSERT_EQ(ownProcesses("tensordyno-runner").size(), 2);
    process->kill();
    process->waitForFinished();
    EXPECT_THAT(cli("show last --json").statuses(), ElementsAre("ok"));
}

}  // namespace
}  // namespace tensordyno
