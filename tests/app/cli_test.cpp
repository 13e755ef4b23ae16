// The real command line, beside the stand-in runner.
#include <QtEndian>

#include <csignal>

#include "tests/app/cli_fixture.h"

namespace tensordyno {
namespace {

const QString threeModels = "run --json --model vgg-16,resnet-50,mobilenet-v2";

class Cli : public CliFixture {
protected:
    Cli() : CliFixture(STAND_IN_FOLDER "/tensordyno-cli") {
        qunsetenv("STAND_IN_FAULT");
        qunsetenv("STAND_IN_GPUS");
    }
};

TEST_F(Cli, WithNoArgumentsRunsTheQuickSuiteOnTheCpuAndSaysSo) {
    const Reply run = cli("run --json");
    EXPECT_EQ(run.code, 0);
    EXPECT_TRUE(run.err.startsWith("No GPU was found"));
    EXPECT_FALSE(run.err.contains('\r'));
    const auto document = run.json();
    EXPECT_EQ(document["format"], 1);
    EXPECT_EQ(document["scores"], nlohmann::json::array());
    EXPECT_EQ(document["run"]["state"], "finished");
    EXPECT_EQ(document["results"][0]["test"], "quick/mobilenet-v2-inference");
    EXPECT_EQ(document["results"][0]["device"], "cpu:0");
    EXPECT_EQ(cli("show last --json").json(), document);
    EXPECT_EQ(cli("history --json").json()["runs"][0]["id"], document["run"]["id"]);

    const QString shown = cli("show last").out;
    EXPECT_TRUE(shown.contains("were verified"));
    EXPECT_TRUE(shown.contains("Made up, with the cache in " + path("user")));
}

TEST_F(Cli, RepeatsEachGpuOnceARound) {
    qputenv("STAND_IN_GPUS", "1");
    const auto results = cli("run --json --model vgg-16 --repeat 2").json()["results"];
    std::vector<std::pair<std::string, int>> order;
    for (const auto& result : results) order.emplace_back(result["device"], result["repeat"]);
    EXPECT_EQ(order, (decltype(order){{"vulkan:0", 0}, {"vulkan:2", 0}, {"vulkan:0", 1}, {"vulkan:2", 1}}));
}

TEST_F(Cli, SeveralAtOnceShareANewHistory) {
    std::vector<std::unique_ptr<QProcess>> processes(4);
    for (auto& process : processes) process = start("run");
    for (const auto& process : processes) EXPECT_EQ(finish(*process).code, 0);
    EXPECT_EQ(cli("history --json").json()["runs"].size(), processes.size());
}

TEST_F(Cli, RefusesBadUsageInOneLineAndStoresNothing) {
    const std::vector<std::pair<QString, QString>> wordsAndCauses{
        {"run --model nonet", "nonet"},
        {"run --device cuda:0", "cuda:0"},
        {"run --device vulkan:0", "vulkan:3 (software)"},
        {"run --suite slow", "slow"},
        {"run --frobnicate", "--frobnicate"},
        {"frobnicate", "frobnicate"},
        {"", "command"},
        {"run --batch 0", "'0'"},
        {"run --batch -1", "'-1'"},
        {"run --batch 1000000000000", "1000000000000"},
        {"run --size 8x8", "32x32"},
        {"run --size 64", "HEIGHTxWIDTH"},
        {"run --model gnmt --mode training", "cannot be trained"},
        {"run --suite standard --model gnmt", "gnmt"},
        {"run --variant huge", "huge"},
        {"describe --model vgg-16 --batch lambda", "lambda"},
        {"run --precision fp64", "fp64"},
        {"run --repeat 0", "repeat"},
        {"run --memory-limit lots", "lots"},
        {"run --model \"two\nlines\"", "two lines"},
        {"describe", "--model"},
        {"describe --model vgg-16 --batch max", "max"},
        {"dump --model vgg-16", "--out"},
        {"dump --suite quick --out dump", "one test"},
        {"show last", "no history"},
        {"export last --out chart.bmp", "bmp"}};
    for (const auto& [words, cause] : wordsAndCauses) {
        const Reply reply = cli(words);
        SCOPED_TRACE((words + " -> " + reply.err).toStdString());
        EXPECT_EQ(reply.code, 2);
        EXPECT_EQ(reply.out, "");
        EXPECT_EQ(reply.err.count('\n'), 1);
        EXPECT_TRUE(reply.err.contains(cause));
    }
    EXPECT_FALSE(QFile::exists(historyPath()));
}

TEST_F(Cli, AFaultyRunnerCostsOneTest) {
    const std::vector<std::tuple<QByteArray, std::string, std::string>> faults{
        {"dies", "crashed", "the driver's last words"},
        {"loses-device", "crashed", "device was lost"},
        {"babbles", "crashed", "unreadable"},
        {"refuses", "crashed", "no such device"},
        {"hangs", "timed-out", "no sign of life"}};
    for (const auto& [fault, status, cause] : faults) {
        SCOPED_TRACE(fault.toStdString());
        qputenv("STAND_IN_FAULT", "resnet-50:" + fault);
        const Reply run = cli(threeModels);
        EXPECT_EQ(run.code, 1);
        EXPECT_EQ(run.statuses(), (Statuses{"ok", status, "ok"}));
        const auto lost = run.json()["results"][1];
        EXPECT_NE(lost["reason"].get<std::string>().find(cause), std::string::npos) << lost["reason"];
        EXPECT_TRUE(lost["throughput"].is_null());
    }
}

TEST_F(Cli, UnsupportedIsNoFailureUnlessNothingWasMeasured) {
    EXPECT_EQ(cli("run --model vgg-16 --precision fp32 --precision bf16").code, 0);
    EXPECT_EQ(cli("run --model vgg-16 --precision bf16").code, 1);
}

TEST_F(Cli, KeepsFinishedResultsWhenKilled) {
    qputenv("STAND_IN_FAULT", "resnet-50:waits");
    const auto process = start(threeModels);
    ASSERT_TRUE(waitForProgressLine(*process, "[2/3]"));
    EXPECT_EQ(cli("history --json").json()["runs"][0]["state"], "running");
    process->kill();
    finish(*process);
    const Reply shown = cli("show last --json");
    EXPECT_EQ(shown.json()["run"]["state"], "interrupted");
    EXPECT_EQ(shown.statuses(), Statuses{"ok"});
}

#ifndef _WIN32
TEST_F(Cli, CtrlCStopsTheRunAndPrintsWhatFinished) {
    qputenv("STAND_IN_FAULT", "resnet-50:waits");
    const auto process = start(threeModels);
    ASSERT_TRUE(waitForProgressLine(*process, "[2/3]"));
    kill(static_cast<pid_t>(process->processId()), SIGINT);
    const Reply run = finish(*process);
    EXPECT_EQ(run.code, 1);
    EXPECT_EQ(run.statuses(), (Statuses{"ok", "cancelled", "cancelled"}));
    EXPECT_EQ(run.json()["run"]["state"], "stopped");
}

TEST_F(Cli, CtrlCStopsTheSelfTestAndKeepsItsReport) {
    qputenv("STAND_IN_GPUS", "two-apis");
    qputenv("STAND_IN_FAULT", "operators:waits");
    const auto process = start("doctor --report -");
    ASSERT_TRUE(waitForProgressLine(*process, "Testing"));
    kill(static_cast<pid_t>(process->processId()), SIGINT);
    const Reply doctor = finish(*process);
    EXPECT_EQ(doctor.code, 1);
    EXPECT_TRUE(doctor.out.contains("cuda:0 in fp32: not finished")) << doctor.out.toStdString();
}
#endif

TEST_F(Cli, ProgressLinesNameTheSizeInASweep) {
    EXPECT_TRUE(cli("run --model vgg-16 --size 64x64,96x96").err.contains("96x96"));
}

TEST_F(Cli, RefusalsOfResumeAndCompareNameTheirCause) {
    qputenv("STAND_IN_FAULT", "vgg-16:dies");
    ASSERT_EQ(cli("run --model vgg-16").code, 1);
    EXPECT_TRUE(cli("resume last").err.contains("resume --failed"));
    ASSERT_EQ(cli("run --model resnet-50").code, 0);
    EXPECT_TRUE(cli("compare last --across model --fail-below 5%").err.contains("only one model"));
}

TEST_F(Cli, ListsWhatCanRun) {
    qputenv("STAND_IN_GPUS", "1");
    const QString devices = cli("devices").out;
    EXPECT_EQ(devices.count("<b>card</b>"), 1);
    EXPECT_TRUE(devices.contains("software, not a GPU"));
    EXPECT_EQ(cli("devices --json").json()["devices"].size(), 5U);
    EXPECT_EQ(cli("models --json").json()["models"][0]["name"], "vgg-16");
    EXPECT_TRUE(cli("suites").out.contains("quick/resnet-50-training"));
    EXPECT_EQ(cli("--json suites").json()["suites"][0]["name"], "checkup");
    EXPECT_EQ(cli("history --json").json()["runs"].size(), 0U);
}

TEST_F(Cli, DescribesAndDumpsABatchOfOneByDefault) {
    EXPECT_EQ(cli("describe --model vgg-16 --json").json()["macs"], 11);
    EXPECT_TRUE(cli("describe --model vgg-16").out.contains("conv1"));
    const auto dump = cli("dump --model vgg-16 --device reference --out pass --json").json();
    EXPECT_EQ(dump["result"]["device"], "reference");
    EXPECT_EQ(dump["result"]["batch"], 1);
    EXPECT_EQ(cli("dump --model vgg-16 --batch 4 --memory-limit 1MiB --out pass").code, 1);
}

TEST_F(Cli, ExportsEachFormat) {
    const auto first = cli("run --json --label =1+1").json();
    const QString both = "export " + QString::fromStdString(first["run"]["id"].get<std::string>()).left(9) + " last ";
    EXPECT_EQ(cli("export last --with-identifiers --out 结果.json").code, 0);
    EXPECT_EQ(nlohmann::json::parse(contentsOf(path("结果.json")).toStdString()), first);

    cli("run --model vgg-16");
    EXPECT_EQ(cli(both + "--format csv --out table").code, 0);
    EXPECT_EQ(contentsOf(path("table")).count('\n'), std::ssize(first["results"]) + 2);

    qputenv("QT_SCALE_FACTOR", "1.5");
    EXPECT_EQ(cli(both + "--out 图.png --size 1080x1920 --theme dark").code, 0);
    qunsetenv("QT_SCALE_FACTOR");
    const QByteArray png = contentsOf(path("图.png"));
    ASSERT_TRUE(png.startsWith("\x89PNG"));
    EXPECT_EQ(qFromBigEndian<qint32>(png.mid(16).constData()), 1920);
    EXPECT_EQ(qFromBigEndian<qint32>(png.mid(20).constData()), 1080);

    const Reply refused = cli(both + "--out 图.png --size 10x10");
    EXPECT_EQ(refused.code, 2);
    EXPECT_EQ(refused.err.count('\n'), 1);
    EXPECT_EQ(contentsOf(path("图.png")), png);
}

}  // namespace
}  // namespace tensordyno
