#include "ui/report/bar_charts.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/bar_chart.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostSummaryBars = 16;

std::vector<Drawing> barsOf(Bars bars) {
    // Bars of speed also say why there is none.
    if (bars.showsSpeed() ? bars.comparison.rows.empty() : !hasAnyValue(bars)) return {};
    std::vector<ComparedWork>& rows = bars.comparison.rows;
    if (bars.metric.name == firstTokenMetric)
        std::erase_if(rows, [](const ComparedWork& row) { return row.language.prompt == 0; });
    if (bars.baseline || !bars.metric.scalesWithThroughput()) return {barDrawing(std::move(bars))};
    // A bar's length is its number, so each unit gets a chart. So do prompts, which dwarf generation.
    const auto kindOf = [](const ComparedWork& row) { return std::pair(row.unit, row.language.prompt > 0); };
    std::vector<Drawing> drawings;
    for (std::vector<ComparedWork> left = std::move(rows); !left.empty();) {
        const auto isAlike = [&, kind = kindOf(left.front())](const ComparedWork& row) { return kindOf(row) == kind; };
        rows.clear();
        std::ranges::copy_if(left, std::back_inserter(rows), isAlike);
        std::erase_if(left, isAlike);
        const bool explainsGaps = bars.showsSpeed() && !rows.front().isMicrobenchmark;
        if (hasAnyValue(bars) || explainsGaps || (drawings.empty() && left.empty()))
            drawings.push_back(barDrawing(bars));
    }
    return drawings;
}

/// The headlines, and as many of the other rows as fit a page.
RunComparison shortened(const RunComparison& comparison) {
    const std::size_t mostRows =
        std::max<std::size_t>(2, mostSummaryBars / std::max<std::size_t>(2, comparison.contenders.size()));
    std::set<const ComparedWork*> kept;
    const auto keep = [&](const ComparedWork* row) {
        if (kept.size() < mostRows) kept.insert(row);
    };
    for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender)
        std::ranges::for_each(headlinesOf(comparison, contender), keep);
    for (const ComparedWork& row : comparison.rows) keep(&row);
    RunComparison few{.across = comparison.across, .contenders = comparison.contenders};
    for (const ComparedWork* row : kept) few.rows.push_back(*row);
    return few;
}

using ScorePart = std::optional<double> ScoreFigures::*;

Spread spreadOf(const Score& score, ScorePart part) {
    const double figure = (score.figures.*part).value();
    Spread spread{.median = figure, .lowest = figure, .highest = figure};
    for (const ScoreFigures& round : score.rounds) {
        if (!(round.*part)) continue;
        spread.repeats.push_back(*(round.*part));
        spread.lowest = std::min(spread.lowest, spread.repeats.back());
        spread.highest = std::max(spread.highest, spread.repeats.back());
    }
    return spread;
}

std::string whyUnscored(const RunComparison& comparison, std::size_t contender) {
    if (comparison.contenders[contender].scores.empty()) return "not run";
    for (const ComparedWork& row : comparison.rows) {
        const ComparedCell& cell = row.cells[contender];
        if (cell.status && isFailure(*cell.status)) return "no score: " + row.title + ", " + cell.absence;
    }
    return "no score";
}

/// A row for the total and for each half of every kind of score.
RunComparison scoresAsRows(const RunComparison& comparison) {
    const std::array<std::pair<ScorePart, std::string>, 3> parts{{{&ScoreFigures::total, ""},
                                                                  {&ScoreFigures::inference, ", inference"},
                                                                  {&ScoreFigures::training, ", training"}}};
    RunComparison scores{.contenders = comparison.contenders};
    std::map<std::string, std::size_t> places;
    for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender) {
        for (const Score& score : comparison.contenders[contender].scores) {
            const std::string details =
                dotted({std::string(comparison.across.precisions ? "" : nameOf(score.precision)),
                        "suite version " + std::to_string(score.version)});
            for (const auto& [part, name] : parts) {
                if (score.figures.*part <= 0) continue;
                const auto [place, isNew] = places.try_emplace(scoreTitle(score) + name + details, scores.rows.size());
                if (isNew)
                    scores.rows.push_back(
                        {.title = scoreTitle(score) + name, .details = details, .unit = scoreUnit(score)});
                scores.rows[place->second].cells.resize(comparison.contenders.size());
                ComparedCell& cell = scores.rows[place->second].cells[contender];
                cell.speed = spreadOf(score, part);
                cell.qualifiers = score.qualifiers;
                if (const std::size_t scored = cell.speed->repeats.size(); scored < score.rounds.size())
                    cell.qualifiers.push_back(std::to_string(scored) + " of " + std::to_string(score.rounds.size()) +
                                              " rounds");
            }
        }
    }
    for (ComparedWork& row : scores.rows) {
        for (std::size_t contender = 0; contender < row.cells.size(); ++contender)
            row.cells[contender].absence = whyUnscored(comparison, contender);
    }
    return scores;
}

}  // namespace

std::vector<Drawing> metricDrawings(const ChartInput& input, std::string_view metric) {
    return barsOf({input.comparison, input.baseline, metricNamed(metric)});
}
std::vector<Drawing> scoreDrawings(const ChartInput& input) {
    return barsOf({scoresAsRows(input.comparison), input.baseline});
}
std::size_t headlineCount(const RunComparison& comparison) { return shortened(comparison).rows.size(); }

std::vector<Drawing> headlineDrawings(const ChartInput& input) {
    return barsOf({shortened(input.comparison), input.baseline});
}

}  // namespace tensordyno
