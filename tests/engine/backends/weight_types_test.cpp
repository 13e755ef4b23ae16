// Every type of weights through the linear kernels.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST(WeightTypes, MatchTheReferenceOnTheCpu) {
    EXPECT_THAT(checkOperatorCases({cpuDevice()}, weightTypeCases()), Contains(HasSubstr("mxfp4 on 8-bit blocks")));
}

[[noreturn]] void checkWithout(std::int64_t targets) {
    hwy::DisableTargets(targets);
    checkOperatorCases({cpuDevice()}, weightTypeCases());
    std::exit(::testing::Test::HasFailure() ? 1 : 0);
}

TEST(WeightTypesDeathTest, MatchTheReferenceOnOlderProcessors) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    for (const std::int64_t best : {HWY_AVX3, HWY_AVX2, HWY_SSE4})
        EXPECT_EXIT(checkWithout(best - 1), ::testing::ExitedWithCode(0), "");
}

TEST(VulkanWeightTypes, MatchTheReference) {
    const auto isFirst = [](const Step& step, const Candidate& candidate) {
        return candidate.name == softwareDevice().candidates(step, KernelSet::best).front().name;
    };
    EXPECT_THAT(checkOperatorCases({softwareDevice(), Precision::fp16, true, isFirst}, weightTypeCases()),
                Contains(HasSubstr("mxfp4 on matrix-vector")));
}

TEST(ExhaustiveWeightTypes, MatchTheReferenceInEveryCandidate) {
    for (const Precision precision : {Precision::fp32, Precision::fp16, Precision::bf16})
        EXPECT_FALSE(checkOperatorCases({softwareDevice(), precision}, weightTypeCases()).empty());
}

}  // namespace
}  // namespace tensordyno::testing
