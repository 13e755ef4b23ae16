// The real command line with the real runner, at the smallest sizes.
#include <QDeadlineTimer>
#include <QThread>

#include <csignal>
#include <functional>
#include <set>

#include "engine/core/test.h"
#include "engine/planning/suite.h"
#include "tests/app/cli_fixture.h"

namespace tensordyno {
namespace {

const QString smallRun = "run --json --device cpu:0 --model mobilenet-v2 --size 32x32 ";

class EndToEnd : public CliFixture {
protected:
    // Tests share their cores, and OpenMP's spinning threads then slow tiny steps tenfold.
    EndToEnd() : CliFixture(REAL_CLI) { qputenv("OMP_WAIT_POLICY", "passive"); }
};

TEST_F(EndToEnd, MeasuresInferenceAndTraining) {
    const Reply run = cli(smallRun + "--mode inference,training --batch 4 --iterations 3");
    EXPECT_EQ(run.code, 0) << run.out.toStdString();
    ASSERT_EQ(run.statuses(), (Statuses{"ok", "ok"}));
    const auto results = run.json()["results"];
    for (const auto& result : results) {
        EXPECT_EQ(result["samples_ms"].size(), 3U);
        EXPECT_NEAR(result["throughput"].get<double>() * result["median_ms"].get<double>(), 4000, 1e-3);
    }
    EXPECT_FALSE(results[1]["loss"].empty());
}

TEST_F(EndToEnd, GoesOnAfterATestThatDoesNotFit) {
    const Reply run = cli(smallRun + "--batch 100000,2 --iterations 3 --memory-limit 256MiB");
    EXPECT_EQ(run.code, 1);
    ASSERT_EQ(run.statuses(), (Statuses{"out-of-memory", "ok"}));
    const auto fit = run.json()["results"][0]["fit"];
    EXPECT_GT(fit["needed_bytes"], fit["available_bytes"]);
    EXPECT_GE(fit["fitting_batch"], 2);
}

TEST_F(EndToEnd, DumpsIntoAFolderThatIsNotAscii) {
    EXPECT_EQ(cli("dump --device cpu:0 --model mobilenet-v2 --size 32x32 --out 输出").code, 0);
    EXPECT_FALSE(contentsOf(path("输出/model.onnx")).isEmpty());
}

TEST_F(EndToEnd, TheSuitesNameModelsThatExist) {
    const auto catalog = cli("models --json").json();
    std::set<std::string> models;
    for (const auto& model : catalog["models"]) models.insert(model["name"].get<std::string>());
    const auto listing = cli("suites --json").json();
    for (const auto& suite : listing["suites"]) {
        for (const auto& test : suite["tests"]) {
            const auto model = test["model"].get<std::string>();
            EXPECT_TRUE(models.contains(model) || isMicrobenchmark(model)) << test["id"];
        }
    }
}

TEST_F(EndToEnd, TheStandardSuiteLeavesRoomOnAnEightGigabyteCard) {
    const Reply described = cli("describe --suite standard --precision fp32 --json");
    ASSERT_EQ(described.code, 0) << described.err.toStdString();
    for (const auto& test : described.json())
        EXPECT_LT(test["memory_bytes"].get<double>(), 4.5 * 0x1p30) << test["test"];
}

TEST_F(EndToEnd, TheStandardSuiteStatesTheFlopsOfItsTests) {
    const auto described = cli("describe --suite standard --precision fp32 --json").json();
    ASSERT_EQ(described.size(), findSuite("standard").gflops.size());
    for (const auto& test : described)
        EXPECT_NEAR(test["flops"].get<double>() / 1e9, findSuite("standard").gflops.at(test["test"]), 0.05);
}

TEST_F(EndToEnd, RefusesAVariantThatAModelLacks) {
    const Reply run = cli(smallRun + "--variant small");
    EXPECT_EQ(run.code, 2);
    EXPECT_TRUE(run.err.contains("no variant 'small'"));
}

#ifdef __linux__

class Killing : public EndToEnd {
protected:
    static bool eventually(const std::function<bool()>& condition) {
        for (const QDeadlineTimer deadline(patienceMs); !deadline.hasExpired(); QThread::msleep(10)) {
            if (condition()) return true;
        }
        return false;
    }

    /// A process's state, then its parent's id, and so on. Just one empty field if it is gone.
    static QByteArrayList statusOf(const QString& pid) {
        return contentsOf("/proc/" + pid + "/stat").split(')').last().trimmed().split(' ');
    }

    static pid_t waitForRunnerOf(const QProcess& program) {
        pid_t runner = 0;
        eventually([&] {
            for (const QString& pid : QDir("/proc").entryList({"[0-9]*"})) {
                const bool isChild = statusOf(pid).value(1).toLongLong() == program.processId();
                // Another child keeps the machine awake.
                if (isChild && contentsOf("/proc/" + pid + "/cmdline").contains("tensordyno-runner"))
                    runner = pid.toInt();
            }
            return runner != 0;
        });
        return runner;
    }
};

// In both, the small batch would run for an hour, and the large one is refused at once.
TEST_F(Killing, TheRunnerCostsOneTest) {
    const auto process = start(smallRun + "--batch 2,100000 --duration 3600 --memory-limit 256MiB");
    ASSERT_TRUE(waitForProgressLine(*process, "[1/2]"));
    const pid_t runner = waitForRunnerOf(*process);
    ASSERT_GT(runner, 0);
    kill(runner, SIGKILL);
    EXPECT_EQ(finish(*process).statuses(), (Statuses{"crashed", "out-of-memory"}));
}

TEST_F(Killing, TheProgramKeepsFinishedResultsAndLeavesNoRunner) {
    const auto process = start(smallRun + "--batch 100000,2 --duration 3600 --memory-limit 256MiB");
    ASSERT_TRUE(waitForProgressLine(*process, "[2/2]"));
    const pid_t runner = waitForRunnerOf(*process);
    ASSERT_GT(runner, 0);
    process->kill();
    finish(*process);
    EXPECT_TRUE(eventually([&] {
        const QByteArray state = statusOf(QString::number(runner)).first();
        return state.isEmpty() || state == "Z";
    }));
    const Reply shown = cli("show last --json");
    EXPECT_EQ(shown.statuses(), Statuses{"out-of-memory"});
    EXPECT_EQ(shown.json()["run"]["state"], "interrupted");
}

#endif

}  // namespace
}  // namespace tensordyno
