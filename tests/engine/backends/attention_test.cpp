// Every kernel for attention, at every width that the models have.
#include <gmock/gmock.h>

#include "engine/backends/vulkan/vulkan_device.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

std::set<std::string> checkAttention(Device& device, Precision precision, const std::vector<Index>& widths) {
    std::vector<OperatorCase> cases = attentionCases();
    for (const Index width : widths) cases.push_back(attentionCaseOf(width, 21));
    cases.push_back(attentionCaseOf(64, 1));
    const auto attends = [](const Step& step, const Candidate&) { return step.attributes.attention != nullptr; };
    return checkOperatorCases({device, precision, true, attends}, cases);
}

TEST(Attention, MatchesTheReferenceOnTheCpu) {
    EXPECT_THAT(checkAttention(cpuDevice(), Precision::fp32, {40, 80, 128, 512}),
                Contains(StartsWith("attention gradient")));
}

TEST(ExhaustiveAttention, MatchesTheReferenceOnVulkan) {
    EXPECT_FALSE(checkAttention(softwareDevice(), Precision::fp32, {72, 80, 136, 512}).empty());
    for (const bool hasFewRegisters : {false, true}) {
        vulkan::Adapter adapter = softwareAdapter();
        adapter.target.hasFewRegisters = hasFewRegisters;
        EXPECT_THAT(checkAttention(*vulkan::openAdapter(adapter, {}), Precision::fp16, {80, 136, 512}),
                    IsSupersetOf({"attention: attention on matrix units", "attention: attention on shared tiles",
                                  "attention gradient: attention on matrix units",
                                  "attention gradient: attention on shared tiles"}));
    }
}

}  // namespace
}  // namespace tensordyno::testing
