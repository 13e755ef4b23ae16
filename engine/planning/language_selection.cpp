#include "engine/planning/language_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/quantities.h"
#include "engine/core/run.h"

namespace tensordyno {
namespace {

using Counts = std::vector<std::int64_t>;

template <class T, class Apply>
void vary(std::vector<Test>& tests, const std::vector<T>& choices, Apply apply) {
    if (choices.empty()) return;
    if (std::cmp_greater(tests.size() * choices.size(), mostTestsUnasked))
        throw UsageError(fmt::format("those lists multiply to more than {} tests", mostTestsUnasked));
    for (const Test& test : std::exchange(tests, {})) {
        for (const T& choice : choices) apply(tests.emplace_back(test), choice);
    }
}

void requireRunnable(const Test& test, const ModelInfo& model) {
    if (test.batch == largestBatch || test.batch > mostSequences)
        throw UsageError(fmt::format("the batch of {} must be a number from 1 to {}", model.title, mostSequences));
    if (test.language.depth + test.language.tokens() > mostContext)
        throw UsageError(fmt::format("a sequence can have at most {} tokens, its depth included", mostContext));
    if (test.precision == Precision::fp64 || test.precision == Precision::fp8)
        throw UsageError(fmt::format("{} runs in int8, fp16, bf16, tf32 or fp32", model.title));
    if (test.variant != Variant::usual) throw UsageError(fmt::format("{} has no variants", model.title));
    if (model.file && test.language.weights != model.weights)
        throw UsageError(fmt::format("{} has its own weights; --weights is for the built-in models", model.title));
}

}  // namespace

Counts parseTokenCounts(std::string_view subject, std::string_view text) {
    Counts counts;
    for (const std::string& item : splitList(text)) counts.push_back(parseCount(subject, item, 0, mostContext));
    return counts;
}

std::vector<std::string> parseWeights(std::string_view text) {
    std::vector<std::string> mixes = splitList(text);
    for (std::string& mix : mixes) mix = builtInWeights().words[indexOfWord(builtInWeights(), mix)];
    return mixes;
}

std::vector<Test> usualLanguageTests(const Test& base, const ModelInfo& model) {
    std::vector tests(2, base);
    tests[0].language = {.weights = model.weights, .prompt = usualPrompt};
    tests[1].language = {.weights = model.weights, .generate = usualGeneration};
    for (Test& test : tests) {
        test.precision = usualPrecisionOf(model.weights);
        test.rule = {.timeLimitS = llamaBenchTimeLimitS, .method = Method::llamaBench};
    }
    return tests;
}

std::vector<Test> variedLanguageTests(const Test& base, const TestSelection& selection, const ModelInfo& model) {
    if (selection.together) throw UsageError("language models run on each device alone, and not together");
    if (selection.lambdaBatches) throw UsageError("Lambda's batches are only for its models");
    const LanguageChoices& chosen = selection.language;
    std::vector tests{base};
    vary(tests, chosen.weights, [](Test& test, const std::string& weights) {
        test.language.weights = weights;
        test.precision = usualPrecisionOf(weights);
    });
    if (base.language.prompt > 0) vary(tests, chosen.prompts, [](Test& test, auto n) { test.language.prompt = n; });
    if (base.language.generate > 0)
        vary(tests, chosen.generations, [](Test& test, auto n) { test.language.generate = n; });
    vary(tests, chosen.depths, [](Test& test, auto n) { test.language.depth = n; });
    vary(tests, selection.batches, [](Test& test, auto n) { test.batch = n; });
    vary(tests, selection.precisions, [](Test& test, Precision precision) {
        // With nothing to round for, int8 is fp16, and shares its rows in comparisons.
        test.precision = precision == Precision::int8 ? usualPrecisionOf(test.language.weights) : precision;
    });
    std::erase_if(tests, [](const Test& test) { return !test.language; });
    for (const Test& test : tests) requireRunnable(test, model);
    return tests;
}

void requireTakerOfLanguageChoices(const std::vector<Test>& tests, const LanguageChoices& choices) {
    if (choices == LanguageChoices()) return;
    if (tests.empty()) throw UsageError("with no prompt and no tokens to generate, there is nothing to measure");
    if (std::ranges::none_of(tests, [](const Test& test) { return static_cast<bool>(test.language); }))
        throw UsageError("weights, a prompt, tokens to generate and a depth are only for language models that chat");
}

}  // namespace tensordyno
