#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>

#include "app/cli/commands.h"
#include "app/cli/comparison_options.h"
#include "app/cli/output.h"
#include "db/history.h"
#include "engine/analysis/chosen_comparison.h"
#include "engine/analysis/gate.h"
#include "engine/analysis/ranking.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/core/quantities.h"

namespace tensordyno {
namespace {

void addJudgement(Json& json, const std::optional<Judgement>& judgement) {
    json["standing"] = judgement ? Json(nameOf(judgement->standing)) : Json();
    json["ratio"] = judgement ? Json(judgement->ratio) : Json();
    json["margin"] = judgement ? Json(judgement->margin) : Json();
}

Json contenderJson(const RunComparison& comparison, std::size_t index, std::size_t baseline) {
    const Contender& contender = comparison.contenders[index];
    const OverallJudgement overall = index == baseline ? OverallJudgement() : judgeOverall(comparison, index, baseline);
    Json json{{"number", index + 1},
              {"name", contender.name},
              {"run", contender.run},
              {"device", toJson(contender.device)},
              {"precision", contender.precision ? Json(nameOf(*contender.precision)) : Json()},
              {"kernels", nameOf(contender.kernels)},
              {"model", contender.model.empty() ? Json() : Json(contender.model)},
              {"measured_by", contender.origin ? Json(contender.origin->software) : Json()},
              {"imported", contender.imported},
              {"shared_tests", overall.sharedRows}};
    addJudgement(json, overall.judgement);
    return json;
}

Json cellJson(const ComparedCell& cell) {
    if (!cell.speed && !cell.status) return {};
    Json json{{"status", nameOf(cell.status.value_or(Status::ok))}, {"batch", cell.batch}};
    for (const Metric& metric : allMetrics()) {
        const Spread* value = cell.valueOf(metric);
        json[metric.name] = value != nullptr ? Json(value->median) : Json();
    }
    json["repeats"] = cell.speed ? cell.speed->repeats : std::vector<double>();
    json["failed_repeats"] = cell.failedRepeats;
    json["qualifiers"] = marksOf(cell);
    return json;
}

Json comparisonJson(const RunComparison& comparison, std::size_t baseline) {
    Json contenders = Json::array();
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index)
        contenders.push_back(contenderJson(comparison, index, baseline));
    Json rows = Json::array();
    for (const ComparedWork& row : comparison.rows) {
        Json cells = Json::array();
        for (std::size_t index = 0; index < row.cells.size(); ++index) {
            Json& cell = cells.emplace_back(cellJson(row.cells[index]));
            if (!cell.is_null())
                addJudgement(cell, index == baseline ? std::nullopt : judge(comparison, row, index, baseline));
        }
        rows.push_back(
            {{"test", row.test}, {"title", row.title}, {"work", row.details}, {"unit", row.unit}, {"cells", cells}});
    }
    return {{"baseline", baseline + 1},
            {"across",
             {{"precision", comparison.across.precisions},
              {"batch", comparison.across.batches},
              {"model", comparison.across.models}}},
            {"contenders", contenders},
            {"rows", rows},
            {"caveats", comparison.caveats}};
}

/// Only of single models, since a suite is about speed.
void printLatencies(const RunComparison& comparison) {
    std::vector<TableRow> rows{{"Latency in ms", "Work"}};
    for (std::size_t number = 1; number <= comparison.contenders.size(); ++number)
        rows.front().push_back(fmt::format("{}: median / 90 % / 99 %", number));
    for (const ComparedWork& row : comparison.rows) {
        if (row.mode != Mode::inference || row.language || !row.test.starts_with("model/")) continue;
        TableRow& texts = rows.emplace_back(TableRow{row.title, row.details});
        for (const ComparedCell& cell : row.cells) {
            const auto figure = [&](std::string_view metric) {
                const Spread* ms = cell.valueOf(metricNamed(metric));
                return ms != nullptr ? formatFigure(ms->median) : "-";
            };
            texts.push_back(fmt::format("{} / {} / {}", figure("median_ms"), figure("p90_ms"), figure("p99_ms")));
        }
    }
    if (rows.size() == 1) return;
    printLine();
    printTable(std::string(rows.front().size(), 'l'), rows);
}

void printComparison(const RunComparison& comparison, std::size_t baseline) {
    const std::vector<TableRow> rows = comparisonTable(comparison, baseline);
    printTable(std::string(rows.front().size(), 'l'), rows);
    printLatencies(comparison);
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index) {
        const Contender& contender = comparison.contenders[index];
        printLine();
        printLine(fmt::format("{}  {}", index + 1, contender.name));
        for (const Score& score : contender.scores) {
            if (score.hasFigures()) printLine(fmt::format("   {}. {}", scoreLine(score), scoreMeaning(score)));
        }
        printLine("   " + standingText(comparison, index, baseline));
    }
    if (!comparison.caveats.empty()) printLine();
    for (const std::string& caveat : comparison.caveats) printLine(caveat);
    const CommonWork common = commonWorkOf(comparison, baseline);
    for (std::size_t index = 0; index < common.isRanked.size(); ++index) {
        if (index == baseline || !common.isRanked[index] ||
            judgeOverall(comparison, index, baseline).sharedRows == common.rows.size())
            continue;
        printLine(
            fmt::format("Each verdict is over all that a card shares with the baseline. Charts take only {}, so their "
                        "figures differ.",
                        commonWorkText(comparison, common)));
        break;
    }
}

void printWhatWouldRank(const RunComparison& comparison, const RunComparison& looser) {
    if (commonWorkOf(looser).unranked() < commonWorkOf(comparison).unranked())
        printLine(fmt::format("With --across {}, more of them can be ranked.", acrossText(looser.across)));
}

/// As for a float file and its quantised version.
void printIfPrecisionsDiffer(std::span<const RunRecord> runs, const RunComparison& comparison, bool mergesRuns) {
    Across looser = comparison.across;
    looser.precisions = true;
    if (looser != comparison.across) printWhatWouldRank(comparison, compareRuns(runs, looser, mergesRuns));
}

void save(const Invocation& invocation, ComparisonChoices choices, const std::string& name) {
    History history(invocation.locations.history);
    const bool isTaken = std::ranges::count(history.comparisons(), name, &ComparisonChoices::name) > 0;
    if (isTaken && choices.name != name && !invocation.option("--yes"))
        throw UsageError(fmt::format("a comparison is saved as '{}' already; add --yes to replace it", name));
    choices.name = name;
    history.saveComparison(choices);
}

void printVerdict(const std::vector<std::string>& shortfalls) {
    printLine();
    for (const std::string& shortfall : shortfalls) printLine(shortfall);
    printLine(fmt::format("Verdict: {}", verdictWord(shortfalls.empty())));
}

bool isGate(const Invocation& invocation) {
    return invocation.option("--fail-below") || invocation.option("--fail-above-ms");
}

const Metric& limitedTimeOf(const Invocation& invocation) {
    constexpr std::array<std::string_view, 3> words{"50", "90", "99"};
    constexpr std::array<std::string_view, 3> metrics{"median_ms", "p90_ms", "p99_ms"};
    const std::string percent = invocation.option("--percentile").value_or("50");
    return metricNamed(metrics.at(indexOfWord({.subject = "percentile", .words = words}, percent)));
}

std::vector<std::string> shortfallsAsked(const Invocation& invocation, const RunComparison& comparison,
                                         std::size_t baseline) {
    std::vector<std::string> shortfalls;
    if (const auto text = invocation.option("--fail-below"))
        shortfalls = shortfallsOf(comparison, baseline, parsePercentage("--fail-below", *text));
    if (const auto text = invocation.option("--fail-above-ms")) {
        const double limitMs = parseMilliseconds("--fail-above-ms", *text);
        std::ranges::move(excessesOf(comparison, limitedTimeOf(invocation), limitMs), std::back_inserter(shortfalls));
    }
    return shortfalls;
}

std::string whyTooFew(const RunComparison& comparison, bool hasLimit) {
    if (comparison.across.models)
        return "there is only one model to compare; files with the same contents count as one";
    return fmt::format(
        "compare needs two runs, or one with several devices or{} precisions; several models need --across model",
        hasLimit ? ", with --across precision," : "");
}

/// Scripts rely on this command's own default. A gate that loosened by itself would pass unlike work.
Invocation withAcrossSettled(Invocation invocation) {
    if (invocation.option("--across") || invocation.operands.empty()) return invocation;
    invocation.options["--across"] =
        acrossText(isGate(invocation) ? Across() : compareWhatIsShared(namedRuns(invocation)).across);
    return invocation;
}

}  // namespace

ExitCode compareCommand(const Invocation& invocation) {
    const bool limit = isGate(invocation);
    if (limit && invocation.option("--saved"))
        throw UsageError("--fail-below and --fail-above-ms take runs, and no saved comparison");
    if (invocation.option("--percentile") && !invocation.option("--fail-above-ms"))
        throw UsageError("--percentile is for --fail-above-ms");
    auto [runs, choices] = chosenRuns(withAcrossSettled(invocation));
    const RunComparison comparison = compareAsChosen(runs, choices);
    const bool needsTwo = invocation.option("--fail-below") || !limit;
    if (comparison.contenders.size() < (needsTwo ? 2 : 1)) throw UsageError(whyTooFew(comparison, limit));
    const std::size_t baseline = contenderWithKey(comparison, choices.baseline).value_or(0);
    const std::vector<std::string> shortfalls = shortfallsAsked(invocation, comparison, baseline);
    // What is saved is for exports, which have their own default for --across.
    if (const auto name = invocation.option("--save")) save(invocation, chosenRuns(invocation).choices, *name);
    if (invocation.json) {
        Json document = comparisonJson(comparison, baseline);
        document.update(
            {{"verdict", limit ? Json(verdictWord(shortfalls.empty())) : Json()}, {"shortfalls", shortfalls}});
        printJson(document);
    } else {
        printComparison(comparison, baseline);
        if (comparison.across.models) {
            printIfPrecisionsDiffer(runs, comparison, choices.mergesRuns);
        } else if (!limit) {
            printWhatWouldRank(comparison, compareForRanking(runs, choices.mergesRuns));
        }
        if (limit) printVerdict(shortfalls);
    }
    return shortfalls.empty() ? allWell : testFailed;
}

}  // namespace tensordyno
