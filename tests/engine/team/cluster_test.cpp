// Runs across two network namespaces, through the real mpirun.
#include <csignal>

#include "engine/core/names.h"
#include "tests/engine/team/team_fixture.h"

namespace tensordyno {
namespace {

class TwoHosts : public TeamTest {
protected:
    [[nodiscard]] std::unique_ptr<QProcess> startOnBoth(const QString& words) const {
        return startBehind({TWO_HOSTS}, "run --json --hosts alpha,beta " + words);
    }

    [[nodiscard]] Reply onBoth(const QString& words) const { return finish(*startOnBoth(words)); }

    [[nodiscard]] std::unique_ptr<QProcess> startUnderMpirun(const QString& words) const {
        return startBehind({TWO_HOSTS, "mpirun", "--allow-run-as-root", "--bind-to", "none", "-H", "alpha,beta"},
                           "run --json " + words);
    }

    /// In the second of two tests.
    Reply signalSecondRank(QProcess& process, int signal) const {
        EXPECT_TRUE(waitForProgressLine(process, "[2/"));
        const std::vector<int> runners = ownProcesses("tensordyno-runner", "OMPI_COMM_WORLD_RANK=1");
        EXPECT_EQ(runners.size(), 1);
        for (const int runner : runners) kill(runner, signal);
        return finish(process);
    }
};

TEST_F(TwoHosts, TrainAsOneAndLeaveOneResultWithBothSystems) {
    const Reply run = onBoth(QString("--device cpu:0 --mode training --iterations 3") + tinyModel);
    const nlohmann::json team = resultOf(run);
    ASSERT_EQ(team["status"], "ok") << team["reason"];
    EXPECT_EQ(run.code, 0);
    EXPECT_EQ(team["members"][1]["device"], "beta/cpu:0");
    EXPECT_THAT(team["transport"].get<std::string>(), testing::MatchesRegex("Open MPI .* over TCP"));
    const nlohmann::json hosts = cli("show last --json").json()["run"]["hosts"];
    ASSERT_EQ(hosts.size(), 2);
    EXPECT_EQ(hosts[1]["name"], "beta");
    EXPECT_GT(hosts[1]["system"]["memory_bytes"], 0);
    EXPECT_THAT(hosts[1]["adapters"].dump(), HasSubstr("far0"));
    EXPECT_EQ(cli("history --json").json()["runs"].size(), 1);
    EXPECT_THAT(cli("rerun last").err.toStdString(), HasSubstr("start it anew with --hosts"));
}

TEST_F(TwoHosts, EachBringsAllItsChosenCards) {
    const nlohmann::json result =
        resultOf(onBoth("--device cuda:0,cuda:1 --test interconnect/pairs --memory-limit 1MiB"));
    ASSERT_EQ(result["status"], "ok") << result["reason"];
    EXPECT_THAT(result["transport"].get<std::string>(), testing::StartsWith("NCCL"));
    EXPECT_EQ(result["pairs"].size(), 6);
    EXPECT_EQ(result["pairs"].back()["from"], "beta/cuda:1");
}

TEST_F(TwoHosts, StreamEverySizeThroughTheChosenAdapter) {
    const nlohmann::json result = resultOf(onBoth("--device cpu:0 --test interconnect/network --adapter far0"));
    ASSERT_EQ(result["status"], "ok") << result["reason"];
    EXPECT_EQ(result["adapters"], nlohmann::json{"far0"});
    ASSERT_EQ(result["streams"].size(), 23);
    std::int64_t bytes = 1;
    for (const auto& size : result["streams"]) {
        EXPECT_EQ(size["bytes"], bytes *= 2);
        EXPECT_GE(size["peak_gbit_per_s"], size["average_gbit_per_s"]);
        EXPECT_DOUBLE_EQ(size["average_gbit_per_s"],
                         size["messages_per_s"].get<double>() * 8e-9 * static_cast<double>(bytes));
    }
}

TEST_F(TwoHosts, WhatAHostLacksIsRefusedByName) {
    EXPECT_THAT(onBoth("--suite interconnect --device cpu:0 --adapter ib9").err.toStdString(),
                HasSubstr("alpha has no adapter 'ib9'"));
    EXPECT_THAT(onBoth("--suite interconnect --device cuda:7").err.toStdString(), HasSubstr("on alpha: "));
    const Reply unreachable = onBoth("--suite interconnect --hosts gamma");
    EXPECT_EQ(unreachable.code, 1);
    EXPECT_THAT(unreachable.err.toStdString(), HasSubstr("Could not resolve hostname gamma"));
}

TEST_F(TwoHosts, AnotherVersionIsNamed) {
    const QByteArray version = QByteArray::fromStdString(std::string(engineVersion()));
    const QByteArray other = "9" + version.mid(1);
    QFile runner(path("runner"));
    ASSERT_TRUE(runner.open(QIODevice::WriteOnly));
    runner.write(contentsOf(REAL_RUNNER).replace(version + '\0', other + '\0'));
    runner.close();
    runner.setPermissions(QFile::ReadOwner | QFile::ExeOwner);
    set("BETA_RUNNER", runner.fileName());
    set("REAL_RUNNER", REAL_RUNNER);
    const Reply run = onBoth("--suite interconnect --device cpu:0");
    EXPECT_EQ(run.code, 1);
    EXPECT_THAT(run.err.toStdString(), HasSubstr("beta has Tensordyno " + other.toStdString()));
}

TEST_F(TwoHosts, ADeadRankIsNamedAndTheNextTestRuns) {
    const Reply run = signalSecondRank(
        *startOnBoth(QString("--device cpu:0 --duration 2 --model link:all-reduce:7") + twoSums), SIGKILL);
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "crashed", "ok"));
    EXPECT_THAT(reasonOf(run, 1), HasSubstr("beta/cpu:0 crashed"));
}

TEST_F(TwoHosts, AFrozenRankIsNamedAndEnded) {
    const Reply run =
        signalSecondRank(*startOnBoth(QString("--device cpu:0 --duration 2 --silence-limit 8") + twoSums), SIGSTOP);
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "timed-out"));
    EXPECT_THAT(reasonOf(run, 1), testing::StartsWith("beta/cpu:0 gave no sign of life"));
}

TEST_F(TwoHosts, RanksFollowAKilledProgram) {
    const auto process = startOnBoth(QString("--device cpu:0 --duration 2") + twoSums);
    ASSERT_TRUE(waitForProgressLine(*process, "[2/2]"));
    process->kill();
    process->waitForFinished();
    EXPECT_THAT(cli("show last --json").statuses(), ElementsAre("ok"));
}

TEST_F(TwoHosts, StartedUnderMpirunOnlyTheFirstPrintsAndSaves) {
    const Reply run = finish(
        *startUnderMpirun(QString("--together --device cpu:0 --mode inference,training --iterations 2") + tinyModel));
    EXPECT_EQ(run.code, 0) << run.err.toStdString();
    EXPECT_THAT(run.statuses(), ElementsAre("ok", "ok"));
    EXPECT_EQ(resultOf(run, 1)["members"][1]["device"], "beta/cpu:0");
    EXPECT_EQ(cli("history --json").json()["runs"].size(), 1);
}

TEST_F(TwoHosts, UnderMpirunADeadRankEndsTheRunAndKeepsWhatWasDone) {
    const auto process =
        startUnderMpirun(QString("--device cpu:0 --duration 2 --silence-limit 8 --model link:all-reduce:7") + twoSums);
    EXPECT_NE(signalSecondRank(*process, SIGKILL).code, 0);
    const Reply saved = cli("show last --json");
    EXPECT_THAT(saved.statuses(), ElementsAre("ok", testing::AnyOf("crashed", "timed-out"), "cancelled"));
    EXPECT_THAT(reasonOf(saved, 1), HasSubstr("beta/cpu:0"));
}

}  // namespace
}  // namespace tensordyno
