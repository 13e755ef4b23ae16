#include <gmock/gmock.h>

#include "engine/backends/vulkan/vulkan_device.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Setting {
    std::string name;
    Device& (*device)();
    Precision precision;
    bool triesEveryCandidate;
};

class Operators : public ::testing::TestWithParam<Setting> {};

TEST_P(Operators, KernelsMatchTheReference) {
    const Setting& setting = GetParam();
    const auto checked = checkOperatorTable({setting.device(), setting.precision, setting.triesEveryCandidate});
    if (setting.precision != Precision::fp32) return;
    for (const Op op : {Op::conv, Op::convDataGradient, Op::convWeightGradient})
        EXPECT_THAT(checked, Contains(AllOf(StartsWith(std::string(nameOf(op)) + ":"), HasSubstr("Winograd"))));
}

// Intel's kernels, which its drivers here only compile.
TEST(VulkanKernels, ForFewRegistersMatchTheReference) {
    vulkan::Adapter adapter = softwareAdapter();
    adapter.target.hasFewRegisters = true;
    const auto device = vulkan::openAdapter(adapter, {});
    const auto attends = [](const Step& step, const Candidate&) {
        return step.attributes.attention || step.mainOp == Op::cachedAttention;
    };
    const auto checked = checkOperatorTable({*device, Precision::fp16, false, attends});
    for (const char* kernel :
         {"attention over the cache: attention on matrix units", "attention over the cache: attention on shared tiles",
          "attention: attention on matrix units", "attention gradient: attention on matrix units",
          "attention gradient: attention on shared tiles"})
        EXPECT_THAT(checked, Contains(kernel));
}

const auto nameOfSetting = [](const auto& each) { return each.param.name; };

INSTANTIATE_TEST_SUITE_P(Cpu, Operators, ::testing::Values(Setting{"fp32", cpuDevice, Precision::fp32, true}),
                         nameOfSetting);

INSTANTIATE_TEST_SUITE_P(Software, Operators,
                         ::testing::Values(Setting{"fp16", softwareDevice, Precision::fp16, false},
                                           Setting{"crampedFp32", crampedDevice, Precision::fp32, false}),
                         nameOfSetting);

INSTANTIATE_TEST_SUITE_P(Exhaustive, Operators,
                         ::testing::Values(Setting{"fp32", softwareDevice, Precision::fp32, true},
                                           Setting{"fp16", softwareDevice, Precision::fp16, true},
                                           Setting{"bf16", softwareDevice, Precision::bf16, true},
                                           Setting{"crampedFp16", crampedDevice, Precision::fp16, true}),
                         nameOfSetting);

}  // namespace
}  // namespace tensordyno::testing
