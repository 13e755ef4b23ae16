// Surveys and probes, by the real command line beside the stand-in runner.
#include <QDateTime>

#include "tests/app/cli_fixture.h"

namespace tensordyno {
namespace {

const QString oneTest = "run --json --model vgg-16 ";

class Discovery : public CliFixture {
protected:
    Discovery() : CliFixture(STAND_IN_FOLDER "/tensordyno-cli") {
        for (const char* name : {"STAND_IN_FAULT", "STAND_IN_DRIVER", "STAND_IN_MEETING"}) qunsetenv(name);
        qputenv("STAND_IN_GPUS", "two-apis");
    }

    static std::string deviceOf(const Reply& run) { return run.json()["results"].at(0)["device"]; }

    [[nodiscard]] QFileInfoList cachedProbes() const {
        return QDir(path("user/tensordyno/probes")).entryInfoList(QDir::Files);
    }
};

TEST_F(Discovery, AsksEveryApiAtOnce) {
    QDir().mkpath(path("meeting"));
    qputenv("STAND_IN_MEETING", path("meeting").toUtf8());
    const auto machine = cli("devices --json").json();
    qunsetenv("STAND_IN_MEETING");
    EXPECT_EQ(machine["problems"].size(), 0U);
    EXPECT_EQ(machine["devices"].size(), 4U);
}

TEST_F(Discovery, ADriverThatDiesOrHangsWhileListingCostsOnlyItsApi) {
    for (const auto& [fault, cause] : {std::pair("cuda:dies", "the driver's last words"), {"cuda:hangs", "hung"}}) {
        qputenv("STAND_IN_FAULT", fault);
        const Reply devices = cli("devices");
        EXPECT_EQ(devices.code, 0);
        for (const char* part : {"cpu:0", "vulkan:0", "CUDA: its driver", cause})
            EXPECT_TRUE(devices.out.contains(part)) << part << " is not in " << devices.out.toStdString();
        const Reply refused = cli("run --device cuda:0");
        EXPECT_EQ(refused.code, 2);
        EXPECT_TRUE(refused.err.contains(cause));
    }
}

TEST_F(Discovery, ProbesOnceForEachDriverAndOnlyForADefaultRun) {
    EXPECT_TRUE(cli("devices").out.contains("The first run chooses"));
    EXPECT_EQ(deviceOf(cli(oneTest + "--device cuda:0")), "cuda:0");
    EXPECT_TRUE(cachedProbes().isEmpty());

    const Reply first = cli(oneTest);
    EXPECT_EQ(first.err.count("Probing"), 2);
    EXPECT_EQ(first.statuses(), Statuses{"ok"});
    EXPECT_EQ(deviceOf(first), "vulkan:0");
    for (const QString& text : {first.err, cli("show last").out, cli("devices").out})
        EXPECT_TRUE(text.contains("Vulkan is the default")) << text.toStdString();

    const Reply second = cli(oneTest + "--device all");
    EXPECT_EQ(second.err.count("Probing"), 0);
    EXPECT_EQ(deviceOf(second), "vulkan:0");
    EXPECT_EQ(deviceOf(cli(oneTest + "--precision tf32")), "cuda:0");

    qputenv("STAND_IN_DRIVER", "newer");
    EXPECT_EQ(cli(oneTest).err.count("Probing"), 1);
}

TEST_F(Discovery, ARouteThatFailsLosesAndIsTriedAgainAfterADay) {
    qputenv("STAND_IN_FAULT", "probe@vulkan:0:dies");
    const Reply run = cli(oneTest);
    EXPECT_EQ(run.code, 0);
    EXPECT_EQ(deviceOf(run), "cuda:0");
    EXPECT_TRUE(run.err.contains("Vulkan (vulkan:0) failed"));

    qunsetenv("STAND_IN_FAULT");
    EXPECT_EQ(deviceOf(cli(oneTest)), "cuda:0");
    for (const QFileInfo& probe : cachedProbes()) {
        QFile file(probe.filePath());
        ASSERT_TRUE(file.open(QIODevice::ReadWrite));
        file.setFileTime(QDateTime::currentDateTime().addDays(-2), QFile::FileModificationTime);
    }
    const Reply later = cli(oneTest);
    EXPECT_EQ(later.err.count("Probing"), 1);
    EXPECT_EQ(deviceOf(later), "vulkan:0");
}

TEST_F(Discovery, NeitherLackOfMemoryNorADamagedFileIsBelieved) {
    EXPECT_EQ(cli(oneTest + "--batch 1 --memory-limit 2MiB").code, 0);
    EXPECT_EQ(cli(oneTest).err.count("Probing"), 2);
    ASSERT_TRUE(QFile::resize(cachedProbes().at(0).filePath(), 20));
    EXPECT_EQ(cli(oneTest).err.count("Probing"), 1);
}

TEST_F(Discovery, ATestIsNotStartedAgainForEverByAKernelThatIsNeverLeftOut) {
    qputenv("STAND_IN_FAULT", "vgg-16:hangs-trying");
    const Reply run = cli("run --json --model vgg-16,resnet-50 --device cuda:0");
    EXPECT_EQ(run.statuses(), (Statuses{"timed-out", "ok"}));
    EXPECT_TRUE(run.out.contains("hung 3 times while kernels were tried, last in the kernel 'slow'."));
}

TEST_F(Discovery, DoctorsReportHasEveryRouteAndReplacesNoOtherFile) {
    qputenv("STAND_IN_FAULT", "operators@vulkan:0:dies");
    EXPECT_EQ(cli("doctor --report report").code, 1);
    EXPECT_EQ(cli("doctor --report report").code, 1) << "an earlier report may be replaced";
    QFile report(path("report"));
    ASSERT_TRUE(report.open(QIODevice::ReadOnly));
    const QString text = report.readAll();
    for (const char* part : {"cuda:0 in fp32: no fault was found", "vulkan:0 in fp32: FAILED (crashed)"})
        EXPECT_TRUE(text.contains(part)) << part << " is not in " << text.toStdString();
    for (const QString& secret : {path("").chopped(1), QString("last words")}) EXPECT_FALSE(text.contains(secret));

    QFile other(path("thesis"));
    ASSERT_TRUE(other.open(QIODevice::WriteOnly) && other.write("years of work") > 0 && other.flush());
    const Reply refused = cli("doctor --report thesis");
    EXPECT_EQ(refused.code, 2);
    EXPECT_FALSE(refused.err.contains("Testing"));
}

}  // namespace
}  // namespace tensordyno
