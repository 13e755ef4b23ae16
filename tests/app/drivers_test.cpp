// The real command line, runner and backends, on stand-in drivers and a made-up host.
#include <gmock/gmock.h>

#include <QDir>
#include <QSettings>

#include "engine/planning/default_route.h"
#include "tests/app/cli_fixture.h"
#include "tests/engine/system/made_up_host.h"

namespace tensordyno {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string upper = "0000:01:00.0";
const std::string lower = "0000:02:00.0";
const std::string upperUuid(32, 'a');
const std::string lowerUuid(32, 'b');
const QString tinyRun = "run --model mobilenet-v2 --size 32x32 --batch 1 --iterations 1 ";

class Drivers : public CliFixture, public MadeUpHost {
protected:
    Drivers() : CliFixture(REAL_CLI) {
        for (const QString& name : QProcessEnvironment::systemEnvironment().keys()) {
            if (name.startsWith("STAND_IN_") || name.endsWith("_VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL")
                qunsetenv(qPrintable(name));
        }
        qputenv("OMP_WAIT_POLICY", "passive");
        set("TENSORDYNO_HOST_ROOT", root().string());
        set("STAND_IN_LOG", path("launches").toStdString());
        set("STAND_IN_CUDA_CARDS",
            "Twin,sm_80," + upper + "," + upperUuid + ",1024;Twin,sm_80," + lower + "," + lowerUuid + ",1024");
        install({"nothing"});
        useVulkanDriver(LAVAPIPE);
    }

    static void set(const char* name, const std::string& value) { qputenv(name, QByteArray::fromStdString(value)); }

    static void install(QStringList folders) {
        for (QString& folder : folders) folder.prepend(STAND_INS "/");
        set("TENSORDYNO_LIBRARY_PATH", folders.join(':').toStdString());
    }

    void useVulkanDriver(const std::string& library) const {
        const nlohmann::json manifest{{"file_format_version", "1.0.1"},
                                      {"ICD", {{"library_path", library}, {"api_version", "1.3.0"}}}};
        addFile("vulkan.json", manifest.dump());
        set("VK_DRIVER_FILES", (root() / "vulkan.json").string());
    }

    void letVulkanReach(const std::string& vendorAndBus) const {
        useVulkanDriver(STAND_IN_VULKAN_DRIVER);
        set("STAND_IN_VULKAN_CARD", vendorAndBus);
    }

    [[nodiscard]] std::string printed(const QString& words) const { return cli(words).out.toStdString(); }

    [[nodiscard]] nlohmann::json lastResult() const { return cli("show last --json").json()["results"][0]; }

    /// "ID is PHYSICAL" for each route to a GPU.
    [[nodiscard]] std::vector<std::string> routes() const {
        std::vector<std::string> lines;
        const nlohmann::json machine = cli("devices --json").json();
        for (const auto& device : machine["devices"]) {
            if (device["kind"] == "discrete-gpu")
                lines.push_back(device["id"].get<std::string>() + " is " + device["physical"].get<std::string>());
        }
        return lines;
    }

    void expectWorkAndHistoryOn(const std::string& address, const std::string& uuid) const {
        const QByteArray launches = contentsOf(path("launches"));
        EXPECT_GT(launches.count("graph"), 0);
        EXPECT_EQ(launches.count("graph"), launches.count(QByteArray::fromStdString("graph " + address)));
        const nlohmann::json devices = cli("show last --json").json()["run"]["devices"];
        ASSERT_EQ(devices.size(), 1U);
        EXPECT_EQ(devices[0]["pci_address"], address);
        EXPECT_EQ(devices[0]["uuid"], uuid);
        EXPECT_THAT(cli("history --json").json()["runs"][0]["devices"].get<std::string>(), HasSubstr(address));
    }
};

TEST_F(Drivers, ACardUnderTwoApisIsOneGpuInEitherOrder) {
    install({"cuda-driver", "nvrtc13"});
    letVulkanReach("10de 02");
    EXPECT_THAT(routes(), ElementsAre("cuda:0 is cuda:0", "cuda:1 is cuda:1", "vulkan:0 is cuda:1"));
    set("CUDA_VISIBLE_DEVICES", "1,0");
    EXPECT_THAT(routes(), ElementsAre("cuda:0 is cuda:0", "cuda:1 is cuda:1", "vulkan:0 is cuda:0"));
    EXPECT_EQ(cli("devices").out.count("(discrete-gpu)"), 2);
}

TEST_F(Drivers, AreFoundInsideTheFolderThatTheWindowChose) {
    install({"cuda-driver"});
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("there is no NVRTC"), HasSubstr("on the System page")));

    QDir().mkpath(path("Željko's pip/cuda_nvrtc"));
    QFile::link(STAND_INS "/nvrtc13", path("Željko's pip/cuda_nvrtc/lib"));
    set("XDG_CONFIG_HOME", path("settings").toStdString());
    QSettings(path("settings/tensordyno/libraries.ini"), QSettings::IniFormat).setValue("folder", path("Željko's pip"));
    EXPECT_THAT(routes(), ElementsAre("cuda:0 is cuda:0", "cuda:1 is cuda:1"));
}

TEST_F(Drivers, EqualUuidsUnderOneDriverStayTwoGpus) {
    install({"cuda-driver", "nvrtc13"});
    set("STAND_IN_CUDA_CARDS", "A,sm_80,," + upperUuid + ",1024;A,sm_80,," + upperUuid + ",1024");
    EXPECT_THAT(routes(), ElementsAre("cuda:0 is cuda:0", "cuda:1 is cuda:1"));
}

TEST_F(Drivers, WorkSensorsAndHistoryAgreeWhenTheOrderIsReversed) {
    install({"cuda-driver", "nvrtc13", "nvml"});
    set("CUDA_VISIBLE_DEVICES", "1,0");
    EXPECT_EQ(cli(tinyRun + "--device cuda:1").code, 0);
    expectWorkAndHistoryOn(upper, upperUuid);
    const nlohmann::json result = lastResult();
    const nlohmann::json& sensors = result["sensors"];
    EXPECT_EQ(sensors["start_temperature_c"], 41);
    EXPECT_EQ(sensors["energy_method"], "integrated-power");
    EXPECT_NEAR(sensors["mean_power_w"], 100, 1e-6);
    EXPECT_NEAR(result["joules_per_item"], 100 * sensors["window_s"].get<double>(), 1e-6);
    EXPECT_EQ(sensors["throttles"], nlohmann::json::array());
    EXPECT_EQ(sensors["peak_memory_used_bytes"], nullptr);
}

TEST_F(Drivers, ACardThatIsHeldAtALowClockStillGetsAMarkedResult) {
    install({"cuda-driver", "nvrtc13", "nvml"});
    set("STAND_IN_CUDA_CARDS", "Without an address,sm_80,," + lowerUuid + ",1024");
    set("STAND_IN_THROTTLED", "1");
    EXPECT_THAT(printed(tinyRun), AllOf(HasSubstr("verified, throttled"), HasSubstr("42 °C"), HasSubstr("1100 MHz")));
    EXPECT_EQ(lastResult()["samples_ms"].size(), 1U);
    EXPECT_THAT(lastResult()["sensors"]["throttles"], ElementsAre("thermal", "hardware"));
}

TEST_F(Drivers, TheProcessorHasSensorsOnlyIfItsHostDoes) {
    EXPECT_EQ(cli(tinyRun + "--device cpu:0").code, 0);
    EXPECT_EQ(lastResult()["sensors"], nullptr);
    addFile("sys/class/hwmon/hwmon3/name", "k10temp");
    addFile("sys/class/hwmon/hwmon3/temp1_input", "55500");
    EXPECT_EQ(cli(tinyRun + "--device cpu:0").code, 0);
    EXPECT_EQ(lastResult()["sensors"]["peak_temperature_c"], 55.5);
    EXPECT_EQ(lastResult()["joules_per_item"], nullptr);
}

TEST_F(Drivers, AHiddenCardIsLeftAloneThoughVulkanReachesIt) {
    install({"cuda-driver", "nvrtc13", "nvml"});
    letVulkanReach("10de 01");
    addCard(upper, nvidia, "nvidia");
    addCard(lower, nvidia, "nvidia");
    set("CUDA_VISIBLE_DEVICES", "1");
    EXPECT_THAT(cli(tinyRun).err.toStdString(),
                AllOf(HasSubstr("vulkan:0, Stand-in card, runs only when named: CUDA_VISIBLE_DEVICES=1"),
                      Not(HasSubstr("WARNING"))));
    expectWorkAndHistoryOn(lower, lowerUuid);
    EXPECT_EQ(lastResult()["sensors"]["start_temperature_c"], 42);
}

TEST_F(Drivers, WithOnlySoftwareARequestForAGpuIsRefusedWithTheCause) {
    for (const auto& [device, cause] : {std::pair("cuda:0", "libcuda.so.1"), {"hip:0", "libamdhip64"}}) {
        const Reply refused = cli(tinyRun + "--device " + device);
        EXPECT_EQ(refused.code, 2);
        EXPECT_EQ(refused.err.count('\n'), 1);
        EXPECT_THAT(refused.err.toStdString(), AllOf(HasSubstr(cause), HasSubstr("vulkan:0 (software)")));
    }
    EXPECT_FALSE(QFile::exists(historyPath()));
}

TEST_F(Drivers, WithNoCardOnlyDoctorMentionsTheMissingDrivers) {
    EXPECT_THAT(printed("devices"), AllOf(Not(HasSubstr("CUDA")), Not(HasSubstr("HIP"))));
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("CUDA: not needed, since no NVIDIA GPU was found"),
                                         HasSubstr("No problems were found."), Not(HasSubstr("Remedy"))));
}

TEST_F(Drivers, ADefaultRunWarnsOfACardThatNoApiReaches) {
    addCard(upper, nvidia, "nouveau");
    const Reply run = cli(tinyRun);
    EXPECT_EQ(run.code, 0);
    EXPECT_THAT(run.err.toStdString(), AllOf(testing::StartsWith("WARNING"), HasSubstr(upper), HasSubstr("nouveau"),
                                             HasSubstr("on cpu:0"), Not(HasSubstr("HIP"))));
    EXPECT_THAT(printed("show last"), HasSubstr("the CPU is measured in its place"));
}

TEST_F(Drivers, ADriverThatCrashesWhileListingCostsOnlyItsApi) {
    install({"cuda-driver", "nvrtc13", "rocm6"});
    set("STAND_IN_CUDA_START", "crash");
    set("STAND_IN_HIP_CARDS", "Radeon,gfx1100,0000:03:00.0,,1024");
    EXPECT_THAT(printed("devices"), AllOf(HasSubstr("hip:0"), HasSubstr("vulkan:0"), HasSubstr("cpu:0"),
                                          HasSubstr("CUDA: its driver crashed while listing devices")));
}

TEST_F(Drivers, AQueryThatCrashesCostsOnlyThatMakersMatrixUnits) {
    letVulkanReach("8086 01");
    set("STAND_IN_VULKAN_CRASH", "query");
    EXPECT_THAT(printed("devices"), AllOf(HasSubstr("vulkan:0"), HasSubstr("TENSORDYNO_VULKAN_NO_MATRICES=8086"),
                                          HasSubstr("crashed when it was asked for matrix units")));
    EXPECT_THAT(cli("run --layer 8x4x4:8x1x1 --mode inference --kernels portable --batch 1 --iterations 1 --json "
                    "--device vulkan:0")
                    .statuses(),
                ElementsAre("ok"));
}

TEST_F(Drivers, ACompilerThatCrashesCostsOnlyThoseKernels) {
    letVulkanReach("10de 01");
    set("STAND_IN_VULKAN_CRASH", "compiler");
    for (const bool isFirstRun : {true, false}) {
        const Reply run =
            cli("run --layer 8x4x4:8x1x1 --mode inference --kernels portable --batch 1 --precision fp16 --iterations 1 "
                "--json --device vulkan:0");
        EXPECT_EQ(run.code, 0) << run.err.toStdString();
        const nlohmann::json result = run.json()["results"].at(0);
        EXPECT_THAT(result["rejected"].dump(), AllOf(HasSubstr("matrix units 32x32"), HasSubstr("is left out")));
        EXPECT_EQ(result["notes"].dump().find("crashed or hung 6 times") != std::string::npos, isFirstRun)
            << result["notes"];
    }
}

TEST_F(Drivers, ACompilerThatCrashesCostsNoTestWhenThereIsNoTimeToTune) {
    letVulkanReach("10de 01");
    set("STAND_IN_VULKAN_CRASH", "compiler");
    EXPECT_THAT(cli("run --layer 8x4x4:8x1x1 --mode inference --kernels portable --batch 1 --precision fp16 "
                    "--iterations 1 --tuning-limit 0 --json --device vulkan:0")
                    .statuses(),
                ElementsAre("ok"));
}

TEST_F(Drivers, DoctorListsWhatItFoundAndGivesVersionsWithEachCause) {
    addCard(upper, nvidia, "nvidia");
    install({"cuda-driver", "nvrtc13"});
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("NVIDIA GPU at " + upper + ", run by nvidia"),
                                         HasSubstr("CUDA: 2 devices"), HasSubstr(STAND_INS "/nvrtc13/libnvrtc.so.13")));
    set("STAND_IN_NO_MEMORY_QUERY", lower);
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("CUDA: 1 device\n"), HasSubstr("cannot tell its free memory")));
    install({"cuda-driver"});
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("there is no NVRTC"), HasSubstr("Remedy:  Install the CUDA 13")));

    set("STAND_IN_CUDA_VERSION", "11040");
    const nlohmann::json report = cli("doctor --json").json();
    EXPECT_THAT(report["components"][0]["version"].get<std::string>(), HasSubstr("11.4"));
    std::vector<std::string> kinds;
    for (const auto& problem : report["problems"]) kinds.push_back(problem["kind"]);
    EXPECT_THAT(kinds, ElementsAre("unreached-card", "old-driver", "no-card", "no-driver"));
}

TEST_F(Drivers, DoctorKnowsWhyHipFindsNothing) {
    install({"rocm6"});
    set("STAND_IN_HIP_START", "100");
    addCard(upper, amd, "amdgpu");
    addForbiddenFile("dev/kfd");
    EXPECT_THAT(printed("doctor"), AllOf(HasSubstr("may not open /dev/kfd"), HasSubstr("libamdhip64.so.6")));
    EXPECT_THAT(cli(tinyRun + "--device hip:0").err.toStdString(), HasSubstr("'render'"));
}

TEST_F(Drivers, ACardThatHipCannotServeIsOfferedThroughVulkan) {
    install({"rocm6"});
    set("STAND_IN_HIP_CARDS", "Future,gfx1999," + upper + ",,1024;Radeon,gfx1030," + lower + ",,1024");
    set("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
    letVulkanReach("1002 01");
    EXPECT_THAT(routes(), ElementsAre("hip:1 is hip:1", "vulkan:0 is vulkan:0"));
    EXPECT_THAT(printed("devices"), AllOf(HasSubstr("gfx1999"), HasSubstr("Vulkan reaches Stand-in card as vulkan:0"),
                                          HasSubstr("HSA_OVERRIDE_GFX_VERSION=10.3.0")));
    qunsetenv("HSA_OVERRIDE_GFX_VERSION");
}

TEST_F(Drivers, TheRunnerVerifiesTheProbesNetworkButOffersItToNobody) {
    Job job{.device = "cpu:0", .tests = {probeTest()}};
    job.tests[0].batch = 1;
    QProcess runner;
    runner.start(REAL_RUNNER, {});
    runner.write(QByteArray::fromStdString(toLine(job) + "\n"));
    const Result result = std::get<Result>(parseEvent(finish(runner).out.trimmed().split('\n').last().toStdString()));
    EXPECT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_EQ(cli("describe --model probe").code, 2);
}

}  // namespace
}  // namespace tensordyno
