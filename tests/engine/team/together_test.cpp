// --together, interconnect and acceptance on one machine, through the real programs.
#include "tests/engine/team/team_fixture.h"

namespace tensordyno {
namespace {

using Together = TeamTest;

std::vector<nlohmann::json> column(const nlohmann::json& rows, const char* key) {
    std::vector<nlohmann::json> cells;
    cells.reserve(rows.size());
    for (const auto& row : rows) cells.push_back(row.at(key));
    return cells;
}

TEST_F(Together, TrainingGivesEachSpeedTheTotalTheWaitAndTheScaling) {
    const Reply run =
        cli(QString("run --json --together --device cuda:0,cuda:1,cuda:2 --mode training --iterations 2") + tinyModel);
    const nlohmann::json team = resultOf(run);
    ASSERT_EQ(team["status"], "ok") << team["reason"];
    EXPECT_EQ(run.json()["run"]["devices"][0]["name"], "3 × Twin");
    EXPECT_EQ(team["transport"], "NCCL 2.28.9");
    EXPECT_THAT(column(team["members"], "device"), ElementsAre("cuda:0", "cuda:1", "cuda:2"));
    EXPECT_THAT(column(team["members"], "wait_ms"), Each(testing::Gt(0)));
    EXPECT_THAT(column(team["members"], "device"), testing::Contains(team["slowest"]));
    EXPECT_THAT(column(team["scaling"], "devices"), ElementsAre(1, 2, 3));
    EXPECT_NEAR(team["throughput"].get<double>() * team["median_ms"].get<double>(), 3 * 1000, 1e-6);
    EXPECT_DOUBLE_EQ(team["efficiency"], team["throughput"].get<double>() / team["alone_throughput"].get<double>());
    EXPECT_NE(team["members"][0]["loss"], team["members"][1]["loss"]);
}

TEST_F(Together, UnlikeDevicesInferAndTrainAndTheRunSurvivesEveryExport) {
    const Reply run =
        cli(QString("run --json --together --device cpu:0,vulkan:0 --mode inference,training --iterations 2 "
                    "--optimizer adam --report report.html") +
            tinyModel);
    ASSERT_THAT(run.statuses(), ElementsAre("ok", "ok")) << run.out.toStdString();
    const nlohmann::json inference = resultOf(run);
    EXPECT_DOUBLE_EQ(inference["throughput"], inference["members"][0]["throughput"].get<double>() +
                                                  inference["members"][1]["throughput"].get<double>());
    EXPECT_EQ(resultOf(run, 1)["transport"], "host memory");
    EXPECT_TRUE(contentsOf(path("report.html")).contains("Scaling of SRCNN 9-5-5 training"));
    EXPECT_THAT(cli("show last").out.toStdString(), HasSubstr("run on the same hardware"));

    EXPECT_EQ(cli("export last --out scaling.png --chart scaling").code, 0);
    EXPECT_EQ(cli("export last --out members.csv --table members").code, 0);
    EXPECT_EQ(contentsOf(path("members.csv")).count(",vulkan:0,"), 2);
    EXPECT_EQ(cli("export last --out run.json").code, 0);
    QFile::rename(historyPath(), path("first.db"));
    EXPECT_EQ(cli("import run.json --json").json()["results"], run.json()["results"]);
    EXPECT_THAT(cli("rerun last --json").statuses(), ElementsAre("ok", "ok"));
}

TEST_F(Together, WithoutNcclOrOnRequestTheDataGoesThroughTheHost) {
    const QString sum = "run --json --model link:all-reduce:1000 --iterations 2 --device cuda:0,cuda:1";
    EXPECT_EQ(resultOf(cli(sum + " --transport host"))["transport"], "host memory");
    install({"cuda-driver", "nvrtc13"});
    const nlohmann::json result = resultOf(cli(sum));
    EXPECT_EQ(result["transport"], "host memory");
    EXPECT_THAT(result["notes"].dump(), HasSubstr("NCCL is not used"));
    EXPECT_FALSE(contentsOf(path("log")).contains("nccl"));
}

TEST_F(Together, TheInterconnectSuiteGivesBandwidthsAsNcclTestsDefinesThem) {
    const Reply run = cli(
        "run --json --test interconnect/all-reduce/100000,interconnect/sweep,interconnect/pairs,interconnect/network "
        "--device cuda:0,cuda:1,cuda:2 --iterations 2 --memory-limit 1MiB");
    ASSERT_THAT(run.statuses(), ElementsAre("ok", "ok", "ok", "unsupported")) << run.out.toStdString();
    const nlohmann::json sum = resultOf(run)["all_reduces"][0];
    EXPECT_DOUBLE_EQ(sum["algorithm_gb_per_s"], 400'000 / sum["median_ms"].get<double>() / 1e6);
    EXPECT_DOUBLE_EQ(sum["bus_gb_per_s"], sum["algorithm_gb_per_s"].get<double>() * 4 / 3);
    EXPECT_EQ(resultOf(run, 1)["all_reduces"].size(), 16);  // 8 bytes to 256 KiB
    EXPECT_EQ(resultOf(run, 2)["pairs"].size(), 6);
    EXPECT_THAT(cli("show last").out.toStdString(), HasSubstr("Latency from device to device"));
    EXPECT_EQ(cli("export last --out links.png --chart links").code, 0);
}

TEST_F(Together, OneDeviceHasNoLinksButStillTrains) {
    EXPECT_THAT(cli("run --json --suite interconnect --device cpu:0").statuses(), Each("unsupported"));
    EXPECT_THAT(
        cli(QString("run --json --together --device cpu:0 --mode training --iterations 1") + tinyModel).statuses(),
        ElementsAre("ok"));
}

TEST_F(Together, WhatMakesNoSenseIsRefusedByItsCause) {
    for (const auto& [words, cause] : std::vector<std::pair<QString, std::string>>{
             {"--together --suite peak", "only models and the interconnect suite"},
             {"--together --suite training-health", "on each device alone"},
             {"--together --model srcnn --profile", "a profile is of one device"},
             {"--hosts a,b --suite acceptance", "run the rest on each host"},
             {"--hosts=-oProxyCommand --model srcnn", "is no host's name"},
             {"--hosts \"a;b\" --model srcnn", "is no host's name"},
             {"--model srcnn --adapter eth0", "across hosts"},
             {"--model srcnn --transport host", "work together"},
             {"--model srcnn --expect-devices 2", "--suite acceptance"},
             {"--model srcnn --report report.docx", "ending of --report"},
             {"--model srcnn --report missing/report.html", "its folder is missing"}}) {
        const Reply reply = cli("run " + words);
        EXPECT_EQ(reply.code, 2) << words.toStdString();
        EXPECT_THAT(reply.err.toStdString(), HasSubstr(cause));
    }
}

}  // namespace
}  // namespace tensordyno
