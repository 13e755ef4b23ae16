// Winograd's method at sizes that the operator table is too small for: several blocks, panels, bands and strips.
#include <gmock/gmock.h>

#include "engine/models/operator_cases.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::StartsWith;

std::set<std::string> checkWinograd(const Shape& input, Index filters, const Window& window) {
    const auto isWinograd = [](const Step&, const Candidate& candidate) {
        return candidate.name.starts_with("Winograd");
    };
    const auto forward = [=](Value x) { return relu(plusBias(convolve(relu(x), filters, window))); };
    return checkOperatorCases({.device = cpuDevice(), .wants = isWinograd}, {{"winograd", input, forward}});
}

void expectAllThreeDirections(const Shape& input, Index filters, const Window& window) {
    const auto of = [](Op op) { return StartsWith(std::string(nameOf(op)) + ":"); };
    EXPECT_THAT(checkWinograd(input, filters, window),
                ::testing::UnorderedElementsAre(of(Op::conv), of(Op::convDataGradient), of(Op::convWeightGradient)));
}

TEST(CpuWinograd, ChannelsFillNoWholePanel) { expectAllThreeDirections({1, 6, 7, 83}, 101, {3, 3, 1, 1, 1, 1, 1, 1}); }

TEST(CpuWinograd, PatchesFillSeveralBlocks) { expectAllThreeDirections({3, 27, 37, 9}, 17, {3, 3, 1, 1, 1, 1, 1, 1}); }

TEST(CpuWinograd, LargeFiltersMeetFewPatchesOrMany) {
    expectAllThreeDirections({1, 9, 7, 270}, 200, {3, 3, 1, 1, 1, 1, 1, 1});
    expectAllThreeDirections({140, 1, 2, 170}, 180, {3, 3, 1, 1, 1, 1, 1, 1});
}

TEST(CpuWinograd, PaddingIsMissingUnevenOrWiderThanTheFilter) {
    expectAllThreeDirections({2, 9, 7, 16}, 8, {3, 3});
    expectAllThreeDirections({2, 9, 7, 16}, 8, {3, 3, 1, 1, 0, 2, 1, 0});
    expectAllThreeDirections({2, 5, 7, 16}, 8, {3, 3, 1, 1, 3, 4, 3, 5});
}

TEST(CpuWinograd, DilatedWhereThatSavesWork) {
    expectAllThreeDirections({2, 15, 22, 8}, 16, {3, 3, 1, 1, 2, 3, 2, 3, 2, 3});
    EXPECT_THAT(checkWinograd({2, 6, 6, 8}, 16, {3, 3, 1, 1, 6, 6, 6, 6, 6, 6}), IsEmpty());
}

}  // namespace
}  // namespace tensordyno::testing
