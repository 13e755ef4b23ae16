#include "engine/analysis/chosen_comparison.h"

#include <fmt/format.h>

#include "engine/analysis/ranking.h"
#include "engine/core/spelling.h"
#include "engine/core/text.h"

namespace tensordyno {

RunComparison compareAllRows(std::span<const RunRecord> runs, const ComparisonChoices& choices) {
    if (!choices.across.empty()) return compareRuns(runs, parseAcross(choices.across), choices.mergesRuns);
    return runs.size() == 1 ? compareRuns(runs) : compareForRanking(runs, choices.mergesRuns);
}

RunComparison compareAsChosen(std::span<const RunRecord> runs, const ComparisonChoices& choices) {
    RunComparison comparison = compareAllRows(runs, choices);
    std::erase_if(comparison.rows,
                  [&](const ComparedWork& row) { return std::ranges::count(choices.hiddenRows, row.key) > 0; });
    if (const auto highlight = contenderWithKey(comparison, choices.highlight))
        comparison.contenders[*highlight].isHighlighted = true;
    return comparison;
}

std::optional<std::size_t> contenderWithKey(const RunComparison& comparison, const std::string& key) {
    const auto found = std::ranges::find(comparison.contenders, key, &Contender::key);
    if (found == comparison.contenders.end()) return std::nullopt;
    return found - comparison.contenders.begin();
}

const Contender& contenderNamed(const RunComparison& comparison, const std::string& text) {
    if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos)
        return comparison.contenders[parseBaseline(text, comparison)];
    std::vector<std::string_view> names(comparison.contenders.size());
    std::ranges::transform(comparison.contenders, names.begin(), &Contender::shortName);
    return comparison.contenders[indexOfWord({.subject = "card", .words = names}, text)];
}

std::vector<std::string> rowsBesides(const RunComparison& comparison, const std::vector<std::string>& wanted) {
    const auto names = [](const std::string& word, const ComparedWork& row) {
        const std::string name = lowercase(word);
        return name == row.model || lowercase(row.test + "/").starts_with(name + "/");
    };
    for (const std::string& word : wanted) {
        if (std::ranges::none_of(comparison.rows, [&](const ComparedWork& row) { return names(word, row); }))
            throw UsageError(fmt::format("these runs have no test or model '{}'; they have {}", word,
                                         listed(distinctTexts(comparison.rows, &ComparedWork::model))));
    }
    std::vector<std::string> keys;
    for (const ComparedWork& row : comparison.rows) {
        if (std::ranges::none_of(wanted, [&](const std::string& word) { return names(word, row); }))
            keys.push_back(row.key);
    }
    return keys;
}

std::string acrossText(const Across& across) {
    std::vector<std::string_view> words;
    if (across.precisions) words.emplace_back("precision");
    if (across.batches) words.emplace_back("batch");
    if (across.models) words.emplace_back("model");
    return words.empty() ? "nothing" : fmt::to_string(fmt::join(words, ","));
}

}  // namespace tensordyno
