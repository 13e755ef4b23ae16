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
