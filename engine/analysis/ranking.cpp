#include "engine/analysis/ranking.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/analysis/statistics.h"
#include "engine/core/stable_sort.h"
#include "engine/core/text.h"

namespace tensordyno {
namespace {

using Rows = std::vector<std::size_t>;

Rows withSpeedOf(Rows rows, const RunComparison& comparison, std::size_t contender) {
    std::erase_if(rows, [&](std::size_t row) { return !comparison.rows[row].cells[contender].speed; });
    return rows;
}

/// Peaks and loads would dilute a mean of models.
Rows rowsThatCount(const RunComparison& comparison) {
    const bool hasModels = !std::ranges::all_of(comparison.rows, &ComparedWork::isMicrobenchmark);
    Rows rows;
    for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
        if (comparison.rows[row].isMicrobenchmark != hasModels) rows.push_back(row);
    }
    return rows;
}

/// Those that share the most with the baseline come first. One that would halve the work of the rest is left out.
CommonWork commonWorkAround(const RunComparison& comparison, std::size_t baseline) {
    CommonWork common{baseline, std::vector(comparison.contenders.size(), false),
                      withSpeedOf(rowsThatCount(comparison), comparison, baseline)};
    std::multimap<std::size_t, std::size_t, std::greater<>> bySharedRows;
    for (std::size_t other = 0; other < comparison.contenders.size(); ++other) {
        if (other != baseline) bySharedRows.emplace(withSpeedOf(common.rows, comparison, other).size(), other);
    }
    common.isRanked[baseline] = !common.rows.empty();
    for (const auto& [shared, other] : bySharedRows) {
        Rows left = withSpeedOf(common.rows, comparison, other);
        if (left.empty() || 2 * left.size() < bySharedRows.begin()->first) continue;
        common.rows = std::move(left);
        common.isRanked[other] = true;
    }
    return common;
}

template <class ValueOf>
std::optional<std::vector<double>> valuesIn(const RunComparison& comparison, const Rows& rows, std::size_t contender,
                                            ValueOf valueOf) {
    std::vector<double> values;
    for (const std::size_t row : rows) {
        const std::optional<double> value = std::invoke(valueOf, comparison.rows[row].cells[contender]);
        if (!value) return std::nullopt;
        values.push_back(*value);
    }
    return values;
}

void addOnce(std::vector<std::string>& marks, const std::string& mark) {
    if (std::ranges::count(marks, mark) == 0) marks.push_back(mark);
}

OverallFigures figuresOf(const RunComparison& comparison, const CommonWork& common, std::size_t contender) {
    const Contender& own = comparison.contenders[contender];
    OverallFigures figures{.marks = originMarksOf(own)};
    if (!common.isRanked[contender]) return figures;
    figures.speed = judgeRows(comparison, common.rows, contender, common.baseline);
    const auto perJoule = [&metric = metricNamed("items_per_joule")](const ComparedCell& cell) {
        return cell.valueOf(metric) != nullptr ? std::optional(cell.valueOf(metric)->median) : std::nullopt;
    };
    if (const auto all = valuesIn(comparison, common.rows, contender, perJoule)) figures.perWatt = geometricMean(*all);
    if (own.device.price > 0) figures.forTheMoney = figures.speed->ratio / *own.device.price;
    if (const auto all = valuesIn(comparison, common.rows, contender, &ComparedCell::powerW))
        figures.powerW = mean(*all);
    if (const auto all = valuesIn(comparison, common.rows, contender, &ComparedCell::peakC))
        figures.peakC = std::ranges::max(*all);
    for (const std::size_t row : common.rows) {
        for (const std::string& mark : marksOf(comparison.rows[row].cells[contender])) addOnce(figures.marks, mark);
    }
    const auto failed = std::ranges::count_if(comparison.rows, [&](const ComparedWork& row) {
        return wentWrong(row.cells[contender].status.value_or(Status::ok));
    });
    if (failed > 0) figures.marks.push_back(fmt::format("could not run {} test{}", failed, failed == 1 ? "" : "s"));
    return figures;
}

using Figure = std::optional<double> OverallFigures::*;

std::size_t yardstickFor(const std::vector<OverallFigures>& all, Figure figure, std::size_t baseline) {
    const auto first =
        std::ranges::find_if(all, [&](const OverallFigures& each) { return (each.*figure).has_value(); });
    return all[baseline].*figure || first == all.end() ? baseline : static_cast<std::size_t>(first - all.begin());
}

RankedBar barOf(const Contender& contender) {
    return {.name = contender.shortName,
            .device = contender.device,
            .isHighlighted = contender.isHighlighted,
            .notes = originMarksOf(contender)};
}

/// It gives the difference, so that "157 %" is not quoted as "157 % faster".
std::string verdictOf(const Judgement& judgement) {
    switch (judgement.standing) {
        case Standing::faster: return "▲ " + percentText(judgement.ratio - 1) + " faster";
        case Standing::slower: return "▼ " + percentText(1 - judgement.ratio) + " slower";
        case Standing::same: return "= the same";
        case Standing::inconclusive: break;
    }
    return "≈ too close to call";
}

std::vector<Ranking> sorted(Ranking ranking, Direction direction = Direction::higherIsBetter) {
    stableSort(ranking.bars, std::less(), [&](const RankedBar& bar) {
        return !bar.value ? INFINITY : direction == Direction::higherIsBetter ? -*bar.value : *bar.value;
    });
    if (ranking.bars.empty() || !ranking.bars.front().value) return {};
    return {std::move(ranking)};
}

/// Makes the rankings that have one figure for all the common work.
class OverallRanker {
public:
    OverallRanker(const RunComparison& comparison, std::optional<std::size_t> baseline)
        : comparison_(comparison),
          common_(commonWorkOf(comparison, baseline)),
          figures_(overallFiguresOf(comparison, common_)) {}

    /// `describe` fills in the bar of each ranked contender.
    Ranking rank(std::string title, const std::string& what,
                 const std::function<void(RankedBar&, const OverallFigures&, std::size_t)>& describe) const {
        Ranking ranking{std::move(title), dotted({what, scope()})};
        for (std::size_t index = 0; index < figures_.size(); ++index) {
            RankedBar& bar = ranking.bars.emplace_back(barOf(comparison_.contenders[index]));
            bar.marks.assign(figures_[index].marks.begin() + std::ssize(bar.notes), figures_[index].marks.end());
            bar.text = "not ranked: it lacks these tests";
            if (common_.isRanked[index]) describe(bar, figures_[index], index);
        }
        return ranking;
    }

    std::string relativeTo(std::optional<Figure> figure = {}) const {
        if (figures_.empty()) return "";
        const std::size_t yardstick = figure ? yardstickFor(figures_, *figure, common_.baseline) : common_.baseline;
        return comparison_.contenders[yardstick].shortName + " = 100 % · longer is better";
    }

    const CommonWork& common() const { return common_; }

private:
    std::string scope() const {
        const std::size_t all = rowsThatCount(comparison_).size();
        if (common_.rows.size() == 1) {
            const ComparedWork& row = comparison_.rows[common_.rows.front()];
            return dotted({row.title, row.details});
        }
        return common_.rows.size() == all
                   ? fmt::format("over {} tests", all)
                   : fmt::format("over the {} of {} tests that all ran", common_.rows.size(), all);
    }

    const RunComparison& comparison_;
    CommonWork common_;
    std::vector<OverallFigures> figures_;
};

void setValue(RankedBar& bar, const std::optional<double>& value, std::string_view unit, const char* absence) {
    bar.value = value;
    bar.text = !value ? absence : unit == "%" ? percentText(*value) : fmt::format("{:.0f} {}", *value, unit);
}

}  // namespace

CommonWork commonWorkOf(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    if (comparison.contenders.empty()) return {};
    CommonWork best = commonWorkAround(comparison, baseline.value_or(0));
    const auto figuresCompared = [](const CommonWork& common) {
        return (std::ranges::count(common.isRanked, true) - 1) * std::ssize(common.rows);
    };
    const bool isWhole = best.unranked() == 0 && best.rows == rowsThatCount(comparison);
    for (std::size_t other = 1; !baseline && !isWhole && other < comparison.contenders.size(); ++other) {
        if (CommonWork common = commonWorkAround(comparison, other); figuresCompared(common) > figuresCompared(best))
            best = std::move(common);
    }
    return best;
}

RunComparison compareForRanking(std::span<const RunRecord> runs, bool mergesRuns) {
    RunComparison best = compareRuns(runs, {}, mergesRuns);
    for (const Across across : {Across{.batches = true}, Across{.precisions = true}, Across{true, true}}) {
        const std::size_t unranked = commonWorkOf(best).unranked();
        const bool ranksSome = unranked + 1 < best.contenders.size();
        if (unranked == 0 || (across.precisions && ranksSome)) break;
        if (RunComparison looser = compareRuns(runs, across, mergesRuns); commonWorkOf(looser).unranked() < unranked)
            best = std::move(looser);
    }
    return best;
}

std::vector<OverallFigures> overallFiguresOf(const RunComparison& comparison, const CommonWork& common) {
    std::vector<OverallFigures> all(comparison.contenders.size());
    if (all.empty()) return all;
    for (std::size_t index = 0; index < all.size(); ++index) all[index] = figuresOf(comparison, common, index);
    for (const Figure figure : {&OverallFigures::perWatt, &OverallFigures::forTheMoney}) {
        const double yardstick = (all[yardstickFor(all, figure, common.baseline)].*figure).value_or(1);
        for (OverallFigures& each : all) {
            if (each.*figure) *(each.*figure) /= yardstick;
        }
    }
    return all;
}

std::vector<Ranking> rankOverall(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    const OverallRanker ranker(comparison, baseline);
    return sorted(ranker.rank("Overall speed", ranker.relativeTo(),
                              [&](RankedBar& bar, const OverallFigures& own, std::size_t index) {
                                  setValue(bar, own.speed.value().ratio, "%", "");
                                  if (index != ranker.common().baseline) bar.verdict = verdictOf(*own.speed);
                              }));
}

std::vector<Ranking> rankPerWatt(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    const OverallRanker ranker(comparison, baseline);
    return sorted(ranker.rank("Speed per watt", ranker.relativeTo(&OverallFigures::perWatt),
                              [&](RankedBar& bar, const OverallFigures& own, std::size_t index) {
                                  setValue(bar, own.perWatt, "%", "no energy reading");
                                  for (const std::size_t row : ranker.common().rows) {
                                      if (own.perWatt && comparison.rows[row].cells[index].roughEnergy)
                                          addOnce(bar.marks, "rough");
                                  }
                              }));
}

std::vector<Ranking> rankForTheMoney(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    const OverallRanker ranker(comparison, baseline);
    return sorted(ranker.rank("Speed for the money", ranker.relativeTo(&OverallFigures::forTheMoney),
                              [](RankedBar& bar, const OverallFigures& own, std::size_t /*index*/) {
                                  setValue(bar, own.forTheMoney, "%", "no price");
                                  if (own.forTheMoney) bar.verdict = "price " + priceText(bar.device.price.value());
                              }));
}

std::vector<Ranking> rankHeatAndPower(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    const OverallRanker ranker(comparison, baseline);
    std::vector<Ranking> rankings;
    for (const auto& [title, figure, unit] : {std::tuple("Mean power", &OverallFigures::powerW, "W"),
                                              std::tuple("Peak temperature", &OverallFigures::peakC, "°C")}) {
        const auto describe = [figure = figure, unit = unit](RankedBar& bar, const OverallFigures& own,
                                                             std::size_t /*index*/) {
            setValue(bar, own.*figure, unit, "no sensor");
        };
        std::ranges::move(sorted(ranker.rank(title, "Shorter is better", describe), Direction::lowerIsBetter),
                          std::back_inserter(rankings));
    }
    return rankings;
}

std::vector<Ranking> rankByTest(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    const std::size_t yardstick = commonWorkOf(comparison, baseline).baseline;
    std::vector<Ranking> rankings;
    for (const ComparedWork& row : comparison.rows) {
        Ranking ranking{row.title, dotted({row.unit, "longer is better", row.details})};
        for (std::size_t index = 0; index < row.cells.size(); ++index) {
            const ComparedCell& cell = row.cells[index];
            RankedBar& bar = ranking.bars.emplace_back(barOf(comparison.contenders[index]));
            bar.text = cell.speed ? formatTableFigure(cell.speed->median) : cell.absence;
            if (!cell.speed) continue;
            bar.value = cell.speed->median;
            if (comparison.across.batches) bar.notes.push_back("batch " + formatBatch(cell.batch));
            bar.marks = marksOf(cell);
            if (const auto judgement = judge(comparison, row, index, yardstick); judgement && index != yardstick)
                bar.verdict = verdictOf(*judgement);
        }
        if (row.cells[yardstick].speed && row.cells.size() > 1)
            ranking.subtitle += " · against " + comparison.contenders[yardstick].shortName;
        std::ranges::move(sorted(std::move(ranking)), std::back_inserter(rankings));
    }
    return rankings;
}

std::string commonWorkText(const RunComparison& comparison, const CommonWork& common) {
    constexpr std::size_t mostNamed = 8;
    const std::vector<std::string> titles =
        distinctTexts(common.rows, [&](std::size_t row) { return comparison.rows[row].title; });
    const std::vector<std::string> models =
        distinctTexts(common.rows, [&](std::size_t row) { return comparison.rows[row].model; });
    if (titles.size() > mostNamed) return fmt::format("{} tests of {} models", common.rows.size(), models.size());
    return titles.size() == common.rows.size() ? listed(titles)
                                               : fmt::format("{} tests of {}", common.rows.size(), listed(titles));
}

std::vector<std::string> standingTexts(RunComparison comparison, const CommonWork& common) {
    std::vector<ComparedWork> all = std::exchange(comparison.rows, {});
    for (const std::size_t row : common.rows) comparison.rows.push_back(std::move(all[row]));
    std::vector<std::string> texts;
    texts.reserve(common.isRanked.size());
    for (const bool isRanked : common.isRanked)
        texts.push_back(isRanked ? standingText(comparison, texts.size(), common.baseline)
                                 : "Not ranked: it lacks the tests that the others share.");
    return texts;
}

std::string legendNameOf(const RunComparison& comparison, const Contender& contender) {
    return comparison.contenders.size() == 1 ? contender.name
                                             : contender.shortName + bracketed(originMarksOf(contender));
}

std::vector<std::string> originMarksOf(const Contender& contender) {
    if (contender.publishedNote.find("TF32") != std::string::npos) return {"other software", "TF32"};
    if (contender.origin) return {"other software"};
    return contender.imported && !contender.run.starts_with("ref-") ? std::vector<std::string>{"imported"}
                                                                    : std::vector<std::string>();
}

std::string withSeparators(std::string number) {
    for (std::size_t place = std::min(number.find('.'), number.size()); place > 3; place -= 3)
        number.insert(place - 3, ",");
    return number;
}

std::string formatTableFigure(double value) { return withSeparators(formatFigure(value)); }

std::string percentText(double ratio) {
    return (ratio < 0.1 ? formatPlainFigure(100 * ratio) : withSeparators(fmt::format("{:.0f}", 100 * ratio))) + " %";
}

std::string priceText(double price) {
    const auto cents = std::llround(100 * price);
    return withSeparators(std::to_string(cents / 100)) + (cents % 100 == 0 ? "" : fmt::format(".{:02}", cents % 100));
}

}  // namespace tensordyno
