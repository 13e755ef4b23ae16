
#include <gmock/gmock.h>

#include "engine/analysis/text/self_test_report.h"
#include "engine/measure/benchmark.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Result selfTest(Device& device, const std::filesystem::path& cache = {}, std::optional<double> seconds = {}) {
    Bench bench(device, cache);
    bench.context.tuningBudgetS = seconds;
    return runBenchmark(bench.context, {.model = std::string(selfTestModel)});
}

TEST(SelfTest, NamesAWrongKernelOnceAndGoesOn) {
    FaultyDevice device(cpuDevice());
    device.spoil = [](const Launch& launch, bool /*isAlone*/, HostTensor& output) {
        const double wrong = 100;
        if (launch.step->mainOp == Op::averagePool) output.write({0, 0, 1}, &wrong);
    };
    const Result result = selfTest(device);
    EXPECT_FALSE(passedSelfTest(result));
    EXPECT_THAT(result.rejected, ElementsAre(AllOf(HasSubstr("average pool"), HasSubstr("relative error"))));
    EXPECT_THAT(result.notes.at(0), HasSubstr("in all "));
}

TEST(SelfTest, SaysHowFarItCameInItsTime) {
    EXPECT_THAT(selfTest(cpuDevice(), {}, 0).notes.at(0), HasSubstr("0 of 0 launches were right, in 0 of "));
}

TEST(SelfTest, ReportsTheSourceOfAKernelThatLostTheDeviceTwice) {
    const TemporaryFolder folder;
    FaultyDevice device(cpuDevice());
    device.source = [](const Step& step) {
        return "the text of " + std::string(nameOf(step.mainOp.value_or(Op::literal)));
    };
    device.beforeRecording = [](const Launch& launch) {
        if (launch.step->mainOp == Op::maxPoolGradient) throw TestFailure(Status::crashed, "Device lost");
    };
    for (int death = 0; death < 2; ++death) EXPECT_EQ(selfTest(device, folder.path).status, Status::crashed);
    const Result result = selfTest(device, folder.path, 0);  // as when the crashes have used up the time
    EXPECT_THAT(result.rejected, ElementsAre(AllOf(HasSubstr("max pool gradient"), HasSubstr("crashed or hung"))));
    EXPECT_THAT(selfTestReport({}, {result}),
                AllOf(HasSubstr("1 kernel FAILED"), HasSubstr(":\nthe text of max pool gradient")));
}

TEST(SelfTest, ItsReportTellsNothingOfItsOwner) {
    const std::string uuid = "0123456789abcdef0123456789abcdef";
    const Inventory inventory{
        .devices = {{.id = "cuda:0", .api = "cuda", .name = "GeForce", .kind = DeviceKind::discreteGpu, .uuid = uuid}},
        .problems = {{"cuda", "CUDA_VISIBLE_DEVICES=GPU-fedcba98-7654 hides a card. Its last output: alice was here",
                      "Look in /home/alice/cuda/libnvrtc.so.13."}},
        .components = {{"cuda", "NVRTC", "13.0", R"(C:\Users\Alice Smith\cuda\nvrtc64_130_0.dll)"}}};
    const Result lost{.device = "cuda:0", .status = Status::crashed, .reason = "The card " + uuid + " was lost."};
    EXPECT_THAT(selfTestReport(inventory, {lost}),
                AllOf(HasSubstr("GeForce"), HasSubstr("nvrtc64_130_0.dll"), HasSubstr("FAILED (crashed)"),
                      Not(HasSubstr("lice")), Not(HasSubstr(uuid)), Not(HasSubstr("fedcba98"))));
}

}  // namespace
}  // namespace tensordyno::testing
