// Winograd's method at sizes that the operator table is too small for: several blocks, panels, bands and strips.
#include <gmock/gmock.h>

#include "engine/models/operator_cases.h"
#include "tests/engine/devices.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::StartsWith;

std::set<std::string> checkWinograd(const Shape& input, Index filters, const Window& window,
                                    const std::vector<Mode>& modes = {Mode::inference, Mode::training}) {
    const auto isWinograd = [](const Step&, const Candidate& candidate) {
        return candidate.name.starts_with("Winograd");
    };
    const auto forward = [=](Value x) { return relu(plusBias(convolve(relu(x), filters, window))); };
    return checkOperatorCases({.device = cpuDevice(), .wants = isWinograd}, {{"winograd", input, forward, modes}});
}

void expectAllThreeDirections(const Shape& input, Index filters, const Window& window,
                              const std::string& patch = "4x4") {
    const auto of = [&](Op op) { return StartsWith(std::string(nameOf(op)) + ": Winograd " + patch); };
    EXPECT_THAT(checkWinograd(input, filters, window),
                ::testing::IsSupersetOf({of(Op::conv), of(Op::convDataGradient), of(Op::convWeightGradient)}));
}

TEST(CpuWinograd, LargerPatchesWhereTheySaveWork) {
    expectAllThreeDirections({3, 17, 35, 19}, 21, {3, 3, 1, 1, 1, 1, 1, 1}, "6x6");
    expectAllThreeDirections({1, 11, 12, 100}, 130, {3, 3, 1, 1, 1, 1, 1, 1}, "6x6");
    EXPECT_THAT(checkWinograd({1, 8, 8, 16}, 8, {3, 3, 1, 1, 1, 1, 1, 1}),
                ::testing::Each(::testing::HasSubstr("4x4")));
}

TEST(CpuWinograd, InferenceKeepsToThePatchesThatRoundLess) {
    EXPECT_THAT(checkWinograd({3, 17, 35, 19}, 21, {3, 3, 1, 1, 1, 1, 1, 1}, {Mode::inference}),
                ::testing::ElementsAre(::testing::HasSubstr("4x4")));
}

TEST(CpuWinograd, WiderWindowsAndLines) {
    expectAllThreeDirections({2, 13, 14, 19}, 21, {5, 5, 1, 1, 2, 1, 2, 3});
    expectAllThreeDirections({2, 17, 9, 100}, 90, {7, 1, 1, 1, 3, 0, 3, 0}, "6x1");
    expectAllThreeDirections({2, 5, 17, 11}, 33, {1, 7, 1, 1, 1, 3, 0, 2}, "1x6");
    expectAllThreeDirections({2, 8, 9, 24}, 10, {1, 3, 1, 1, 0, 1, 0, 1}, "1x4");
    expectAllThreeDirections({2, 19, 4, 24}, 10, {3, 1, 1, 1, 2, 0, 2, 0, 2, 1}, "4x1");
}

TEST(CpuWinograd, GroupsButNotTheirWeightGradient) {
    const auto of = [](Op op) { return StartsWith(std::string(nameOf(op)) + ":"); };
    for (const Shape& input : {Shape{2, 7, 8, 120}, Shape{3, 28, 29, 120}}) {
        EXPECT_THAT(checkWinograd(input, 216, {3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 3}),
                    ::testing::AllOf(::testing::IsSupersetOf({of(Op::conv), of(Op::convDataGradient)}),
                                     ::testing::Not(::testing::Contains(of(Op::convWeightGradient)))));
    }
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
