#include "engine/planning/language_selection.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/made_up.h"

namespace tensordyno {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> workOf(const TestSelection& selection) {
    std::vector<std::string> names;
    for (const Test& test : selectTests(selection, made_up::catalog()))
        names.push_back(
            fmt::format("{} {} {}", test.language.weights, nameOf(test.precision), llamaBenchName(test.language)));
    return names;
}

TEST(LanguageSelection, AModelRunsLlamaBenchsTwoTests) {
    EXPECT_THAT(workOf({.models = {"llama-2-7b"}}), ElementsAre("q4_0 int8 pp512", "q4_0 int8 tg128"));
    EXPECT_THAT(workOf({.models = {"qwen2.5-14b"}}), ElementsAre("q4_k_m int8 pp512", "q4_k_m int8 tg128"));
}

TEST(LanguageSelection, EachNumberIsATestAndZeroIsNone) {
    EXPECT_THAT(
        workOf({.models = {"llama-2-7b"}, .language = {.prompts = {0}, .generations = {8, 16}, .depths = {0, 9}}}),
        ElementsAre("q4_0 int8 tg8", "q4_0 int8 tg8 @ d9", "q4_0 int8 tg16", "q4_0 int8 tg16 @ d9"));
}

TEST(LanguageSelection, PlainWeightsAreNeverLabelledInt8) {
    EXPECT_THAT(workOf({.models = {"llama-2-7b"},
                        .precisions = {Precision::int8},
                        .language = {.weights = parseWeights("Q8_0, f16"), .prompts = {0}}}),
                ElementsAre("q8_0 int8 tg128", "f16 fp16 tg128"));
}

TEST(LanguageSelection, RefusesWhatCannotRun) {
    const std::vector<std::pair<TestSelection, std::string>> cases{
        {{.models = {"llama-2-7b"}, .language = {.prompts = {0}, .generations = {0}}}, "nothing to measure"},
        {{.models = {"llama-2-7b"}, .language = {.depths = {mostContext}}}, "at most 262144 tokens"},
        {{.models = {"llama-2-7b"}, .batches = {largestBatch}}, "from 1 to 512"},
        {{.models = {"vgg-16"}, .language = {.depths = {8}}}, "only for language models"}};
    for (const auto& each : cases)
        EXPECT_THAT([&] { workOf(each.first); },
                    ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr(each.second)));
    EXPECT_THROW(parseWeights("q2_k"), UsageError);
}

}  // namespace
}  // namespace tensordyno
