#include "ui/report/charts.h"

#include <fmt/ranges.h>

#include <QCoreApplication>
#include <QDateTime>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "db/history.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/bar_chart.h"
#include "ui/charts/line_chart.h"
#include "ui/charts/loss_chart.h"
#include "ui/report/detail_charts.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostSummaryBars = 16;

class Words {
    Q_DECLARE_TR_FUNCTIONS(Charts)
};

std::vector<Drawing> barsOf(Bars bars) {
    // Bars of speed also say why there is none.
    if (bars.measure == Measure::speed ? bars.comparison.rows.empty() : !hasAnyValue(bars)) return {};
    std::vector<ComparedWork>& rows = bars.comparison.rows;
    if (bars.baseline || bars.measure == Measure::memory || std::ranges::none_of(rows, &ComparedWork::isMicrobenchmark))
        return {barDrawing(std::move(bars))};
    // TFLOP/s and GB/s have no measure in common, so each unit gets a chart.
    std::vector<Drawing> drawings;
    for (std::vector<ComparedWork> left = std::move(rows); !left.empty();) {
        const auto isAlike = [unit = left.front().unit](const ComparedWork& row) { return row.unit == unit; };
        rows.clear();
        std::ranges::copy_if(left, std::back_inserter(rows), isAlike);
        std::erase_if(left, isAlike);
        if (hasAnyValue(bars) || (drawings.empty() && left.empty())) drawings.push_back(barDrawing(bars));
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
    return scores;
}

std::vector<Lines::Line> emptyLinesOf(const RunComparison& comparison) {
    std::vector<Lines::Line> lines;
    lines.reserve(comparison.contenders.size());
    for (const Contender& contender : comparison.contenders)
        lines.push_back({toQString(contender.name), contender.device, {}});
    return lines;
}

QString speedAxisTitle(const std::string& unit) { return Words::tr("%1, higher is better").arg(toQString(unit)); }

std::vector<Drawing> sweepDrawings(const RunComparison& comparison) {
    std::vector<Drawing> drawings;
    for (const std::vector<const ComparedWork*>& rows : sweepsOf(comparison)) {
        Lines chart{.title = toQString(dotted({rows.front()->title, rows.front()->detailsButBatch})),
                    .xTitle = Words::tr("batch"),
                    .yTitle = speedAxisTitle(rows.front()->unit),
                    .scale = Lines::Scale::doubling,
                    .lines = emptyLinesOf(comparison)};
        for (const ComparedWork* row : rows) {
            for (std::size_t contender = 0; contender < row->cells.size(); ++contender) {
                const ComparedCell& cell = row->cells[contender];
                if (!cell.speed) continue;
                chart.lines[contender].points.push_back(
                    {static_cast<double>(cell.batch), cell.speed->median, Words::tr("batch %1").arg(cell.batch)});
            }
        }
        drawings.push_back(lineDrawing(std::move(chart)));
    }
    return drawings;
}

using Quantity = std::optional<double> Reading::*;

/// The timed parts of its tests, end to end.
std::vector<Lines::Point> readingsOf(const RunRecord& run, const Contender& contender, Quantity quantity) {
    std::vector<Lines::Point> points;
    double startS = 0;
    for (const Result& result : run.results) {
        if (!result.sensors || !contender.gave(result)) continue;
        const QString work = toQString(workTitle(run.info, result));
        for (const Reading& reading : result.sensors->readings) {
            if (reading.*quantity) points.push_back({startS + reading.seconds, *(reading.*quantity), work});
        }
        startS += result.sensors->windowS;
    }
    return points;
}

std::vector<Drawing> sensorDrawings(std::span<const RunRecord> runs, const RunComparison& comparison) {
    const std::array<std::tuple<Quantity, QString, QString>, 3> quantities{
        {{&Reading::powerW, Words::tr("Power"), Words::tr("W, lower is better")},
         {&Reading::temperatureC, Words::tr("Temperature"), Words::tr("°C, lower is better")},
         {&Reading::clockMhz, Words::tr("Clock"), Words::tr("MHz, higher is better")}}};
    std::vector<Drawing> drawings;
    for (const auto& [quantity, title, axisTitle] : quantities) {
        Lines chart{.title = title,
                    .xTitle = Words::tr("seconds of timed passes, test after test"),
                    .yTitle = axisTitle,
                    .lines = emptyLinesOf(comparison)};
        bool hasPoints = false;
        for (std::size_t index = 0; index < chart.lines.size(); ++index) {
            const Contender& contender = comparison.contenders[index];
            const auto run = std::ranges::find(runs, contender.run, [](const RunRecord& each) { return each.info.id; });
            chart.lines[index].points = readingsOf(*run, contender, quantity);
            hasPoints = hasPoints || !chart.lines[index].points.empty();
        }
        if (hasPoints) drawings.push_back(lineDrawing(std::move(chart)));
    }
    return drawings;
}

std::vector<Drawing> lossDrawings(std::span<const RunRecord> runs) {
    LossCurves curves = lossCurvesOf(runs);
    return curves.panels.empty() ? std::vector<Drawing>() : std::vector{lossDrawing(std::move(curves))};
}

}  // namespace

Vocabulary vocabularyOf(ChartKind /*unused*/) {
    static constexpr std::array<std::string_view, 15> words{
        "speed",   "score",     "efficiency", "memory", "sweep",    "loss",    "sensors", "trend",
        "summary", "transfers", "stability",  "layers", "roofline", "scaling", "links"};
    return {.subject = "chart", .words = words};
}

QString chartTitle(ChartKind kind) {
    switch (kind) {
        case ChartKind::speed: return Words::tr("Speed");
        case ChartKind::score: return Words::tr("Scores");
        case ChartKind::efficiency: return Words::tr("Speed per watt");
        case ChartKind::memory: return Words::tr("Memory needed");
        case ChartKind::sweep: return Words::tr("Speed by batch");
        case ChartKind::loss: return Words::tr("Loss curves");
        case ChartKind::sensors: return Words::tr("Sensors");
        case ChartKind::trend: return Words::tr("Speed over time");
        case ChartKind::summary: return Words::tr("Summary");
        case ChartKind::transfers: return Words::tr("Transfers by size");
        case ChartKind::stability: return Words::tr("Speed under load");
        case ChartKind::layers: return Words::tr("Time per layer");
        case ChartKind::roofline: return Words::tr("Roofline");
        case ChartKind::scaling: return Words::tr("Scaling");
        case ChartKind::links: return Words::tr("Links by size");
    }
    return {};
}

ChartKind usualChartOf(std::span<const RunRecord> runs) {
    return !runs.empty() && std::ranges::all_of(runs, isAllAboutHealth) && !lossCurvesOf(runs).panels.empty()
               ? ChartKind::loss
               : ChartKind::speed;
}

std::vector<Drawing> drawingsOf(ChartKind kind, std::span<const RunRecord> runs, const RunComparison& comparison,
                                std::optional<std::size_t> baseline) {
    switch (kind) {
        case ChartKind::speed: return barsOf({comparison, baseline, Measure::speed});
        case ChartKind::score: return barsOf({scoresAsRows(comparison), baseline, Measure::speed});
        case ChartKind::efficiency: return barsOf({comparison, baseline, Measure::efficiency});
        case ChartKind::memory: return barsOf({comparison, baseline, Measure::memory});
        case ChartKind::sweep: return sweepDrawings(comparison);
        case ChartKind::loss: return lossDrawings(runs);
        case ChartKind::sensors: return sensorDrawings(runs, comparison);
        case ChartKind::summary:
            return usualChartOf(runs) == ChartKind::loss ? lossDrawings(runs)
                                                         : barsOf({shortened(comparison), baseline, Measure::speed});
        case ChartKind::transfers: return transferDrawings(runs, comparison);
        case ChartKind::stability: return stabilityDrawings(runs, comparison);
        case ChartKind::layers:
        case ChartKind::roofline: return profileDrawings(kind, runs);
        case ChartKind::scaling: return scalingDrawings(runs, comparison);
        case ChartKind::links: return linkDrawings(runs, comparison);
        case ChartKind::trend: break;
    }
    return {};
}

Drawing trendDrawing(History& history, const RunRecord& run, const Result& work) {
    Lines chart{.title = toQString(dotted({workTitle(run.info, work), workDetails(work)})),
                .xTitle = Words::tr("start of the run"),
                .yTitle = speedAxisTitle(work.unit),
                .scale = Lines::Scale::dates,
                .lines = emptyLinesOf(compareRuns({&run, 1}))};
    QStringList changes;
    std::set<std::string> doubts;
    bool isLong = false;

    for (Lines::Line& line : chart.lines) {
        const std::vector<TrendPoint> trend = history.trendOf(line.device, work);
        for (std::size_t index = 0; index < trend.size(); ++index) {
            const TrendPoint& point = trend[index];
            const QDateTime time = QDateTime::fromString(toQString(point.started), Qt::ISODate);
            const auto x = static_cast<double>(time.toSecsSinceEpoch());
            const std::string words =
                dotted({point.imported ? "imported" : "", fmt::to_string(fmt::join(point.qualifiers, ", "))});
            line.points.push_back({x, point.throughput,
                                   toQString(dotted({point.started, point.driver, "run " + point.run, words})),
                                   !words.empty()});
            doubts.insert(point.qualifiers.begin(), point.qualifiers.end());
            if (point.imported) doubts.insert("imported");
            isLong = isLong || index == mostQualifiedPoints;
            if (index == 0) continue;
            const std::string change =
                dotted({point.driver == trend[index - 1].driver ? "" : point.driver,
                        point.engine == trend[index - 1].engine ? "" : "Tensordyno " + point.engine});
            if (change.empty()) continue;
            chart.marks.push_back(x);
            changes.append(time.toLocalTime().date().toString(Qt::ISODate) + " " + toQString(change));
        }
    }
    changes.removeDuplicates();
    changes.sort();
    if (!changes.isEmpty())
        chart.aboutDashes = Words::tr("Dashed lines mark new drivers and engines: %1").arg(changes.join("; "));
    if (!doubts.empty()) {
        chart.aboutRings =
            (isLong ? Words::tr("Ringed, among the newest %1: ").arg(mostQualifiedPoints) : Words::tr("Ringed: ")) +
            toQString(fmt::to_string(fmt::join(doubts, "; ")));
    }
    return lineDrawing(std::move(chart));
}

std::vector<Result> trendWorksOf(const RunRecord& run) {
    if (run.info.origin) return {};
    const RunComparison comparison = compareRuns({&run, 1});
    std::vector<const ComparedWork*> rows = headlinesOf(comparison, 0);
    for (const ComparedWork& row : comparison.rows) {
        if (std::ranges::count(rows, &row) == 0) rows.push_back(&row);
    }
    std::vector<Result> works;
    for (const ComparedWork* row : rows) {
        const auto work = std::ranges::find_if(run.results, [&](const Result& result) {
            return result.throughput && result.test == row->test && result.mode == row->mode &&
                   workDetails(result) == row->details;
        });
        if (work != run.results.end()) works.push_back(*work);
    }
    return works;
}

}  // namespace tensordyno
