// The suites in the terminal, beside the stand-in runner.
#include <gmock/gmock.h>

#include "tests/app/cli_fixture.h"

namespace tensordyno {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Suites : public CliFixture {
protected:
    Suites() : CliFixture(STAND_IN_FOLDER "/tensordyno-cli") {
        qunsetenv("STAND_IN_FAULT");
        qunsetenv("STAND_IN_GPUS");
    }

    std::string printed(const QString& words) const { return cli(words).out.toStdString(); }
};

TEST_F(Suites, AiBenchmarkPrintsItsLinesAndScores) {
    const std::string log = printed("run --suite ai-benchmark");
    EXPECT_THAT(log, HasSubstr("1/19. MobileNet-V2\n"
                               "1.1 - inference | batch=50, size=224x224: 1389 ± 11 ms\n"
                               "1.2 - training | batch=50, size=224x224: 4167 ± 34 ms\n"
                               "2/19. Inception-V3\n"));
    EXPECT_THAT(log, HasSubstr("18.1 - inference | batch=100, size=1024x300: "));
    EXPECT_THAT(log, HasSubstr("19.1 - inference | batch=1, size=1x20: 83.3 ± 0.7 ms\n"));
    EXPECT_THAT(log, HasSubstr("fp32 · best kernels"));
    EXPECT_THAT(log, HasSubstr("on a different engine"));
    EXPECT_EQ(printed("show last"), log);

    const auto score = cli("show last --json").json().at("scores").at(0);
    EXPECT_EQ(score["suite"], "ai-benchmark");
    EXPECT_EQ(score["device"], "cpu:0");
    EXPECT_EQ(score["total"], score["inference"].get<int>() + score["training"].get<int>());
    EXPECT_THAT(log, HasSubstr("Device AI Score: " + score["total"].dump() + "\n"));
    EXPECT_THAT(score["note"].get<std::string>(), HasSubstr("on a different engine"));
}

TEST_F(Suites, ABurnInLoadsItsDevicesAtOnceAndKeepsTheirOrder) {
    qputenv("STAND_IN_GPUS", "1");
    qputenv("STAND_IN_MEETING", path("").toUtf8());
    const auto document = cli("run --suite burn-in --json").json();
    qunsetenv("STAND_IN_MEETING");
    EXPECT_EQ(document["results"][1]["device"], "vulkan:2");
    EXPECT_EQ(document["verdict"], "pass");
    EXPECT_EQ(document["verdicts"][1]["suite"], "burn-in");
}

TEST_F(Suites, ABurnInStopsOnAllItsDevices) {
    qputenv("STAND_IN_GPUS", "1");
    qputenv("STAND_IN_FAULT", "burn-in:waits");
    const auto process = start("run --suite burn-in --json");
    ASSERT_TRUE(waitForProgressLine(*process, "[1/2]"));
    QProcess::execute("kill", {"-INT", QString::number(process->processId())});
    const Reply run = finish(*process);
    EXPECT_EQ(run.statuses(), (Statuses{"cancelled", "cancelled"}));
    EXPECT_TRUE(run.json()["verdict"].is_null());
}

TEST_F(Suites, AProfileIsPrintedAndExported) {
    cli("run --model vgg-16");
    EXPECT_EQ(cli("export last --format trace --out trace.json").code, 2);
    EXPECT_THAT(printed("run --model vgg-16 --profile"),
                ContainsRegex("conv1 +2.000 +3.000 .* weight gradient: large tiles"));
    ASSERT_EQ(cli("export last --format trace --out trace.json").code, 0);
    const auto last = nlohmann::json::parse(contentsOf(path("trace.json")).toStdString())["traceEvents"].back();
    EXPECT_EQ(last["name"], "conv1: pointwise");
    EXPECT_NEAR(last["ts"].get<double>(), 5500, 0.01);
    EXPECT_EQ(last["dur"], 250);
    cli("export last --table profile --out profile.csv");
    EXPECT_TRUE(contentsOf(path("profile.csv")).contains(",pool1,forward,max pool,plain,0.5,0,60000000,false\r\n"));
    for (const QString chart : {"layers", "roofline"})
        EXPECT_EQ(cli("export last --out chart.png --chart " + chart).code, 0);
}

TEST_F(Suites, OfMicrobenchmarksComeBackWholeFromAnExport) {
    for (const QString suite : {"peak", "conv-layers", "deepbench", "burn-in"}) {
        auto document = cli("run --json --profile --suite " + suite).json();
        document["run"]["imported"] = true;
        ASSERT_EQ(cli("export last --with-identifiers --out run.json").code, 0);
        EXPECT_EQ(cli("export last --out chart.png").code, 0);
        QFile::remove(historyPath());
        const Reply imported = cli("import run.json --json");
        ASSERT_EQ(imported.code, 0) << imported.err.toStdString();
        EXPECT_EQ(imported.json(), document);
    }
}

TEST_F(Suites, CompareGatesOnALoss) {
    qputenv("STAND_IN_GPUS", "1");
    cli("run --model vgg-16 --device vulkan:0,cpu:0");
    const Reply slower = cli("compare last --fail-below 5% --json");
    EXPECT_EQ(slower.code, 1);
    EXPECT_EQ(slower.json()["verdict"], "fail");
    EXPECT_THAT(slower.json()["shortfalls"][0].get<std::string>(), HasSubstr("70.0% slower"));
    EXPECT_EQ(cli("compare last --fail-below 71%").code, 0);
    EXPECT_EQ(cli("compare last --fail-below 5% --baseline 2").code, 0);
    EXPECT_EQ(cli("compare last --fail-below much").code, 2);
}

TEST_F(Suites, ACrashCostsOneHalfOfTheScore) {
    qputenv("STAND_IN_FAULT", "gnmt:dies");
    const Reply run = cli("run --suite ai-benchmark --json");
    EXPECT_EQ(run.code, 1);
    const auto document = run.json();
    EXPECT_EQ(document["results"].back()["unit"], "sentences/s");
    const auto& score = document["scores"].at(0);
    EXPECT_TRUE(score["inference"].is_null() && score["total"].is_null() && score["training"].is_number_integer());
    EXPECT_EQ(score["missing"], nlohmann::json::array({"ai-benchmark/19.1"}));
    EXPECT_THAT(printed("show last"), HasSubstr("No inference score: it lacks 19.1 (crashed)."));
}

TEST_F(Suites, AnOverrideGivesResultsButNoScore) {
    const Reply run = cli("run --suite standard --precision fp32 --batch 2 --json");
    EXPECT_EQ(run.statuses(), Statuses(12, "ok"));
    EXPECT_TRUE(run.json()["scores"].empty());
    EXPECT_EQ(run.json()["unscored"][0]["reasons"][0], "No score: the run changed the suite's batch.");
}

TEST_F(Suites, StandardScoresEachPrecisionThatTheDeviceHas) {
    const Reply run = cli("run --suite standard");
    EXPECT_EQ(run.code, 0);
    EXPECT_THAT(run.out.toStdString(),
                ContainsRegex("Standard score: .* GFLOP/s .* fp32 · best kernels · suite version 1"));
    EXPECT_THAT(run.out.toStdString(), HasSubstr("Standard score: none · fp16"));
}

TEST_F(Suites, ThroughputEndsInATableOfModelsByDevices) {
    qputenv("STAND_IN_GPUS", "1");
    const Reply run =
        cli("run --suite throughput --model resnet-50,opennmt --mode training --batch lambda --device cpu:0,vulkan:0 "
            "--repeat 2");
    EXPECT_THAT(run.err.toStdString(), HasSubstr("vulkan:0 runs Lambda's batches for 8 GiB"));
    EXPECT_THAT(run.out.toStdString(), HasSubstr("images/sec: 30.0 +/- 0.1 (jitter = 0.4)"));
    EXPECT_THAT(run.out.toStdString(), HasSubstr("source tokens/sec: "));
    EXPECT_THAT(run.out.toStdString(),
                ::testing::EndsWith("Model      Mode      Precision  Speed (batch) in        cpu:0     vulkan:0\n"
                                    "ResNet-50  training  fp32       images/s            9.00 (40)    30.0 (40)\n"
                                    "opennmt    training  fp32       source tokens/s     7.00 (64)    23.3 (64)\n"
                                    "ResNet-50  training  fp16       images/s          unsupported  unsupported\n"
                                    "opennmt    training  fp16       source tokens/s   unsupported  unsupported\n"));
}

TEST_F(Suites, ASweepHasARowForEachBatch) {
    const std::string report = printed("run --test throughput/vgg-16-inference --precision fp32 --batch 2,4");
    EXPECT_THAT(report, HasSubstr("18.0 (2)\nVGG-16"));
    EXPECT_THAT(report, ::testing::EndsWith("18.0 (4)\n"));
}

TEST_F(Suites, SequencesHaveALengthAndAUnit) {
    EXPECT_THAT(printed("models"), ContainsRegex("gnmt +length 20 +1 +sentences/s +.inference only"));
    EXPECT_THAT(printed("run --model bert-base --size 64"), ContainsRegex("length 64 .* sequences/s"));
    EXPECT_EQ(cli("describe --model vgg-16 --variant ai-benchmark --json").json()["variant"], "ai-benchmark");
    EXPECT_EQ(cli("describe --suite ai-benchmark --model gnmt --json").json()["test"], "ai-benchmark/19.1");
}

}  // namespace
}  // namespace tensordyno
