// The suites that explain a speed, at small sizes.
#include <gmock/gmock.h>

#include "tests/engine/backends/cuda_hip/cli_on_stand_ins.h"

namespace tensordyno {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class SimulatedSuites : public OnStandIns {
protected:
    SimulatedSuites() {
        install({"cuda-driver", "nvrtc13", "rocm6", "nvml"});
        set("STAND_IN_CUDA_CARDS",
            "Twin,sm_80,0000:01:00.0,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,64;"
            "Twin,sm_80,0000:02:00.0,bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb,64");
        set("STAND_IN_CLOCK", "1");
    }

    Reply burn(const QString& options = "--device cuda:0,cuda:1 --duration 0.2") const {
        return cli("run --json --suite burn-in --memory-limit 200KiB --tuning-limit 0 " + options);
    }

    void strikeSecondCard(const QString& fault) {
        set("STAND_IN_FAULT", fault);
        set("STAND_IN_FAULT_CARD", "0000:02:00.0");
        set("STAND_IN_FAULT_ABOVE_BYTES", "100000");
    }

    static std::vector<std::string> verdictsOf(const Reply& run) {
        std::vector<std::string> verdicts;
        const nlohmann::json document = run.json();
        for (const auto& verdict : document["verdicts"]) verdicts.push_back(verdict["verdict"]);
        EXPECT_EQ(run.code, document["verdict"] == "pass" ? 0 : 1);
        return verdicts;
    }
};

TEST_F(SimulatedSuites, HealthyCardsPassTheBurnIn) {
    const Reply run = burn("--device cuda:0,cuda:1,hip:0 --duration 0.2");
    EXPECT_THAT(verdictsOf(run), ElementsAre("pass", "pass", "pass"));
    EXPECT_EQ(run.json()["results"][0]["new_ecc_errors"]["corrected"], 0);
    EXPECT_THAT(run.err.toStdString(), testing::Not(HasSubstr("misuse")));
}

TEST_F(SimulatedSuites, OneFlippedBitFailsTheBurnIn) {
    strikeSecondCard("flipped-bit");
    const Reply run = burn();
    EXPECT_THAT(verdictsOf(run), ElementsAre("pass", "fail"));
    EXPECT_THAT(run.json()["results"][1].value("reason", ""), HasSubstr("wrong checksum"));
}

TEST_F(SimulatedSuites, ACheckupKnowsItsCardsAndFindsOneFlippedBit) {
    set("STAND_IN_CUDA_CARDS",
        "Twin,sm_80,0000:01:00.0,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,4096;"
        "Twin,sm_80,0000:02:00.0,bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb,4096");
    strikeSecondCard("flipped-bit");
    const Reply run =
        cli("run --json --suite checkup --model burn-in --memory-limit 200KiB --tuning-limit 0 --device cuda:0,cuda:1 "
            "--duration 0.2");
    const nlohmann::json checkups = run.json()["checkups"];
    EXPECT_EQ(run.code, 1);
    EXPECT_EQ(checkups[0]["card"], "GeForce GTX 1050 Ti");
    EXPECT_EQ(checkups[0]["condition"], "not-judged");
    EXPECT_EQ(checkups[0]["fits"][1]["fits"], false);
    EXPECT_NEAR(checkups[0]["fits"][1].value("needed_bytes", 0.0), 3.8e9, 1e8);
    EXPECT_EQ(checkups[1]["condition"], "faulty");
    EXPECT_THAT(checkups[1]["findings"][1].get<std::string>(), HasSubstr("80 % busy"));
    EXPECT_THAT(cli("show last").out.toStdString(), HasSubstr("Faulty: It computed wrong numbers"));
}

TEST_F(SimulatedSuites, ACardATenthSlowerThanItsTwinFailsTheBurnIn) {
    strikeSecondCard("slow");
    const Reply run = burn();
    EXPECT_THAT(verdictsOf(run), ElementsAre("pass", "fail"));
    EXPECT_EQ(run.json()["verdicts"][1]["reason"], "It is 10.0% behind its sibling cuda:0.");
}

TEST_F(SimulatedSuites, EccErrorsAndThrottlingFailTheBurnIn) {
    set("STAND_IN_ECC_ERRORS", "1");  // three at each look: for the link, and after the load
    set("STAND_IN_THROTTLED", "1");
    const Reply run = burn("--device cuda:0 --duration 0.2");
    EXPECT_THAT(verdictsOf(run), ElementsAre("fail"));
    EXPECT_EQ(run.json()["verdicts"][0]["reason"],
              "Its memory had new ECC errors: 6 corrected, 0 uncorrected. Its board throttled it, against heat or for "
              "lack of power.");
}

TEST_F(SimulatedSuites, PeakRunsAndWarnsOfANarrowLink) {
    set("STAND_IN_PAGEABLE", "1");
    set("STAND_IN_NARROW", "1");
    const Reply run =
        cli("run --test peak/matrix/fp16,peak/upload/pinned,peak/download/pageable --iterations 1 "
            "--memory-limit 32KiB --device cuda:0,hip:0");
    EXPECT_EQ(run.code, 0) << run.out.toStdString();
    EXPECT_THAT(cli("show last --json").statuses(), Each("ok"));
    EXPECT_THAT(run.out.toStdString(), HasSubstr("Warning: the link is PCIe 4.0 x4, below the card's 4.0 x16"));
}

TEST_F(SimulatedSuites, LayersRunOnOurKernelsAndOnTheVendors) {
    install({"cuda-driver", "nvrtc13", "rocm6", "nvidia-libraries", "amd-libraries"});
    const QString options = " --device cuda:0,hip:0 --iterations 1 --tuning-limit 0 --json";
    const Reply layers = cli("run --layer 8x6x6:8x3x3:p1 --batch 2" + options);
    EXPECT_EQ(layers.statuses(), std::vector<std::string>(12, "ok"));
    const nlohmann::json document = layers.json();
    for (const auto& result : document["results"])
        EXPECT_EQ(result["kernels_used"][0]["library"] == "portable", result["kernels"] == "portable")
            << result["test"];
    EXPECT_THAT(cli("run --model gemm:35x9x20:add,rnn:gru:8x3 --batch 2" + options).statuses(),
                ElementsAre("ok", "ok", "ok", "ok"));
}

}  // namespace
}  // namespace tensordyno
