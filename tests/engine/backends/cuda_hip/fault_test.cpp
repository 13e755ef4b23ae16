// The real command line, runner and backends, on stand-in drivers that fail as users' drivers have.
#include <gmock/gmock.h>

#include <map>

#include "tests/engine/backends/cuda_hip/cli_on_stand_ins.h"

namespace tensordyno {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const QString smallRun = "run --json --model mobilenet-v2 --size 32x32 --iterations 3 ";

class DriverFault : public OnStandIns {
protected:
    /// Runs three tests, of which only the second needs enough memory to meet the fault. They are not tuned,
    /// or the machine's speed would decide which allocation meets it.
    Reply runWithFault(const QString& fault, const QString& device) {
        set("STAND_IN_FAULT", fault);
        set("STAND_IN_FAULT_ABOVE_BYTES", "40000000");
        const Reply run = cli(smallRun + "--batch 1,3000,2 --tuning-limit 0 --device " + device);
        EXPECT_EQ(run.code, 1);
        EXPECT_THAT(run.err.toStdString(), Not(HasSubstr("misuse")));
        EXPECT_EQ(cli("show last --json").statuses(), run.statuses());
        return run;
    }

    static std::string reasonOf(const Reply& run, int index) { return run.json()["results"][index]["reason"]; }

    struct Listing {
        std::map<std::string, nlohmann::json> devices;  ///< by id
        std::vector<std::string> problems;              ///< "KIND: CAUSE. REMEDY", but for missing kernel libraries
    };

    Listing list(const std::string& api) const {
        const nlohmann::json inventory = cli("devices --json").json();
        Listing listing;
        for (const auto& device : inventory["devices"]) listing.devices[device["id"]] = device;
        for (const auto& problem : inventory["problems"]) {
            if (problem["api"] != api || problem["kind"] == "missing-library") continue;
            listing.problems.push_back(problem.value("kind", "") + ": " + problem.value("cause", "") + ". " +
                                       problem.value("remedy", ""));
        }
        return listing;
    }
};

TEST_F(DriverFault, AFailedAllocationCostsOneTest) {
    const Reply run = runWithFault("no-memory", "cuda:0");
    ASSERT_EQ(run.statuses(), (Statuses{"ok", "out-of-memory", "ok"}));
    EXPECT_THAT(reasonOf(run, 1), HasSubstr("allocating 412 MiB, with 8.00 GiB available"));
    EXPECT_TRUE(contentsOf(path("log")).endsWith("memory 0\n"));
}

TEST_F(DriverFault, ALostDeviceCostsOneTest) {
    const Reply run = runWithFault("lost", "cuda:0");
    ASSERT_EQ(run.statuses(), (Statuses{"ok", "crashed", "ok"}));
    EXPECT_THAT(reasonOf(run, 1), AllOf(HasSubstr("Device lost"), HasSubstr("CUDA_ERROR_LAUNCH_TIMEOUT")));
}

TEST_F(DriverFault, AKilledRunnerCostsOneTest) {
    EXPECT_EQ(runWithFault("killed", "cuda:0").statuses(), (Statuses{"ok", "crashed", "ok"}));
}

TEST_F(DriverFault, WrongNumbersGetNoSpeed) {
    set("STAND_IN_FAULT", "wrong-numbers");
    const Reply run = cli(smallRun + "--batch 1 --device cuda:0");
    ASSERT_EQ(run.statuses(), Statuses{"invalid"});
    EXPECT_TRUE(run.json()["results"][0]["throughput"].is_null());
}

TEST_F(DriverFault, CodeThatTheDriverRejectsIsNotTested) {
    set("STAND_IN_CUDA_VERSION", "12020");
    set("STAND_IN_LOAD_ERROR", "222");
    set("CUDA_VISIBLE_DEVICES", "0");
    const Listing listing = list("cuda");
    EXPECT_THAT(listing.problems, ElementsAre(AllOf(HasSubstr("not tested"), HasSubstr("CUDA 12.2"),
                                                    HasSubstr("NVRTC 12.9"), HasSubstr("Update the driver"))));
    EXPECT_FALSE(listing.devices.contains("cuda:0"));
    EXPECT_EQ(cli(smallRun + "--batch 1 --device cpu:0").statuses(), Statuses{"ok"});
}

TEST_F(DriverFault, ADriverThatIsTooOldIsNamed) {
    set("STAND_IN_CUDA_VERSION", "11040");
    EXPECT_THAT(list("cuda").problems,
                ElementsAre(AllOf(HasSubstr("old-driver"), HasSubstr("CUDA 11.4"), HasSubstr("525"))));
}

TEST_F(DriverFault, ADriverThatWasUpdatedWithoutARestartIsExplained) {
    set("STAND_IN_CUDA_START", "803");
    EXPECT_THAT(list("cuda").problems, ElementsAre(AllOf(HasSubstr("DRIVER_MISMATCH"), HasSubstr("Restart"))));
}

TEST_F(DriverFault, NvrtcIsChosenByCardAndDriver) {
    Listing listing = list("cuda");
    EXPECT_EQ(listing.devices["cuda:0"]["library"], "NVRTC 13.0");
    EXPECT_EQ(listing.devices["cuda:2"]["library"], "NVRTC 12.9");
    EXPECT_EQ(listing.devices["cuda:2"]["precisions"], nlohmann::json({"fp32", "fp16", "int8"}));
    set("STAND_IN_CUDA_VERSION", "12080");
    EXPECT_EQ(list("cuda").devices["cuda:0"]["library"], "NVRTC 12.9");
}

TEST_F(DriverFault, AnOldCardWithoutItsNvrtcCostsOnlyThatCard) {
    install({"cuda-driver", "nvrtc13"});
    const Listing listing = list("cuda");
    EXPECT_THAT(listing.problems,
                ElementsAre(AllOf(HasSubstr("no-compiler"), HasSubstr("sm_61"), HasSubstr("CUDA 12 Toolkit"))));
    EXPECT_TRUE(listing.devices.contains("cuda:1"));
    EXPECT_FALSE(listing.devices.contains("cuda:2"));
}

TEST_F(DriverFault, AFailingMemoryQueryCostsOnlyThatCard) {
    set("HIP_VISIBLE_DEVICES", "0,1");
    set("STAND_IN_NO_MEMORY_QUERY", "0000:b1:00.0");
    const Listing listing = list("hip");
    EXPECT_THAT(listing.problems,
                ElementsAre(AllOf(HasSubstr("memory-query"), HasSubstr("not tested"), HasSubstr("HIP 6.2"))));
    EXPECT_FALSE(listing.devices.contains("hip:0"));
    EXPECT_TRUE(listing.devices.contains("hip:1"));
}

TEST_F(DriverFault, AnUnknownTargetCostsOnlyThatCard) {
    set("HIP_VISIBLE_DEVICES", "0,1");
    set("STAND_IN_HIP_CARDS", "Too new,gfx1999,0000:03:00.0,,4096;Known,gfx1030,0000:04:00.0,,4096");
    const Listing listing = list("hip");
    EXPECT_THAT(listing.problems,
                ElementsAre(AllOf(HasSubstr("unsupported-target"), HasSubstr("gfx1999"), HasSubstr("Vulkan"))));
    EXPECT_FALSE(listing.devices.contains("hip:0"));
    EXPECT_TRUE(listing.devices.contains("hip:1"));
    const Reply run = cli(smallRun + "--device hip:0");
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err.toStdString(), HasSubstr("gfx1999"));
}

TEST_F(DriverFault, EveryRocmReleaseDescribesItsCard) {
    for (const QString major : {"5", "6", "7"}) {
        install({"rocm" + major});
        const nlohmann::json card = list("hip").devices["hip:0"];
        EXPECT_EQ(card["architecture"], "gfx90a");
        EXPECT_EQ(card["kind"], "discrete-gpu");
        EXPECT_EQ(card["driver"], "HIP " + major.toStdString() + ".2.41134");
    }
}

TEST_F(DriverFault, ARuntimeWithoutHiprtcHidesNoOlderOneThatHasIt) {
    ASSERT_TRUE(QFile::link(STAND_INS "/rocm7/libamdhip64.so.7", path("libamdhip64.so.7")));
    set("TENSORDYNO_LIBRARY_PATH", path(""));
    EXPECT_THAT(list("hip").problems, ElementsAre(AllOf(HasSubstr("no-compiler"), HasSubstr("HIP 7.2"))));
    set("TENSORDYNO_LIBRARY_PATH", path("") + ":" STAND_INS "/rocm6");
    EXPECT_EQ(list("hip").devices["hip:0"]["driver"], "HIP 6.2.41134");
}

TEST_F(DriverFault, Rocm72RunsWithoutGraphs) {
    install({"rocm7"});
    EXPECT_EQ(cli(smallRun + "--batch 1 --device hip:0").statuses(), Statuses{"ok"});
    EXPECT_FALSE(contentsOf(path("log")).contains("graph"));
}

TEST_F(DriverFault, Rocm5RunsWithoutGraphsAndAnOverrideIsStored) {
    install({"rocm5"});
    set("HIP_VISIBLE_DEVICES", "2");
    set("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
    EXPECT_EQ(cli(smallRun + "--batch 1 --device hip:0").statuses(), Statuses{"ok"});
    EXPECT_FALSE(contentsOf(path("log")).contains("graph"));
    EXPECT_EQ(cli("show last --json").json()["run"]["devices"][0]["overrides"][0], "HSA_OVERRIDE_GFX_VERSION=10.3.0");
}

}  // namespace
}  // namespace tensordyno
