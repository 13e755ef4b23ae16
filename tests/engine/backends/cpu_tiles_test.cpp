// The CPU's own kernels at sizes that the operator table is too small for, and on other instruction sets.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "engine/models/operator_cases.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

bool isOurs(const Step&, const Candidate& candidate) { return candidate.library == portableLibrary; }

void checkLayer(const Shape& input, Index filters, const Window& window) {
    const auto forward = [=](Value x) { return relu(plusBias(convolve(relu(x), filters, window))); };
    EXPECT_FALSE(checkOperatorCases({.device = cpuDevice(), .wants = isOurs}, {{"layer", input, forward}}).empty());
}

TEST(CpuTiles, DepthComesInSeveralStretches) {
    checkLayer({1, 5, 4, 530}, 270, {});
    checkLayer({1, 7, 8, 17}, 19, {5, 5, 1, 1, 2, 2, 2, 2});
}

TEST(CpuTiles, AResidualIsAddedOnceWhateverTheDepth) {
    const auto forward = [](Value x) { return relu(plusBias(convolve(relu(x), 520, {})) + x); };
    checkOperatorCases({.device = cpuDevice(), .wants = isOurs}, {{"residual", {1, 4, 5, 520}, forward}});
}

TEST(CpuTiles, RowsFillSeveralBlocks) { checkLayer({2, 23, 21, 18}, 70, {}); }

TEST(CpuTiles, LinesOfFewChannelsReachOverBothEdges) {
    checkLayer({2, 21, 20, 3}, 5, {11, 11, 1, 1, 5, 5, 5, 5});
    checkLayer({2, 6, 2, 3}, 2, {3, 7, 1, 1, 1, 8, 1, 3});
    checkLayer({2, 9, 13, 2}, 3, {4, 5, 2, 3, 1, 2, 1, 2});
}

TEST(CpuTiles, AShallowWeightGradientTakesSeveralPanelsAndBlocksOfFilters) { checkLayer({3, 1, 1, 700}, 400, {}); }

TEST(CpuFormulas, ChannelsAreReducedForMoreRowsThanABlockHolds) {
    checkOperatorCases({.device = cpuDevice()}, {{"softmax", {1, 40, 31, 7}, [](Value x) { return softmax(x); }}});
}

// oneDNN has kernels that overrun their scratchpad on some of these.
TEST(CpuKernels, TakeStridedPointwiseLayersOfFewChannels) {
    const auto forward = [](Value x) {
        return concat({convolve(x, 37, {1, 1, 2, 2}), convolveDepthwise(x, {1, 1, 2, 2})});
    };
    for (const Index channels : {1, 3, 6, 8, 12, 16, 20}) {
        SCOPED_TRACE(channels);
        checkOperatorCases({.device = cpuDevice()},
                           {{"small", {1, 8, 12, channels}, forward}, {"large", {2, 32, 32, channels}, forward}});
    }
}

[[noreturn]] void checkTableWithout(std::int64_t targets, std::string_view leftOut) {
    hwy::DisableTargets(targets);
    for (const std::string& kernel : checkOperatorTable({.device = cpuDevice(), .wants = isOurs}))
        EXPECT_EQ(kernel.find(leftOut), std::string::npos) << kernel;
    std::exit(::testing::Test::HasFailure() ? 1 : 0);
}

// The loops are chosen once in a process, so each set gets a new one.
TEST(CpuDeathTest, KernelsMatchTheReferenceWithNarrowerVectors) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    constexpr std::int64_t beyondAvx2 = HWY_AVX2 - 1;
    EXPECT_EXIT(checkTableWithout(beyondAvx2, "AVX3"), ::testing::ExitedWithCode(0), "");
    EXPECT_EXIT(checkTableWithout(beyondAvx2 | HWY_AVX2, "AVX"), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tensordyno::testing
