#include "ui/report/line_charts.h"

#include <fmt/ranges.h>

#include <QCoreApplication>
#include <QDateTime>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "db/history.h"
#include "engine/analysis/ranking.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/line_chart.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

class Words {
    Q_DECLARE_TR_FUNCTIONS(Charts)
};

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

using Rows = std::vector<const ComparedWork*>;

/// The sets of rows that differ in that axis alone. An image's width may change with its height.
std::vector<Rows> sweepsAlong(const RunComparison& comparison, const std::string& axis) {
    std::map<std::string, Rows> byRest;
    for (const ComparedWork& row : comparison.rows) {
        if (std::ranges::count(row.sized.axes, axis, &Dimension::name) == 0) continue;
        std::string key = row.sized.rest;
        for (const auto& [name, size] : row.sized.axes)
            key += name == axis || (axis == "height" && name == "width") ? "" : fmt::format("/{}={}", name, size);
        byRest[key].push_back(&row);
    }
    std::vector<Rows> sweeps;
    for (auto& [key, rows] : byRest) {
        if (rows.size() > 1) sweeps.push_back(std::move(rows));
    }
    std::ranges::sort(sweeps);  // into the rows' order, since the keys put batch 16 before batch 4
    return sweeps;
}

/// Nothing unless one contender has speeds at several sizes.
std::optional<Lines> sizeChartOf(const RunComparison& comparison, const Rows& rows, const std::string& axis) {
    Lines chart{.xTitle = toQString(axis),
                .yTitle = speedAxisTitle(rows.front()->unit),
                .scale = Lines::Scale::doubling,
                .lines = emptyLinesOf(comparison)};
    std::vector<std::string> title{rows.front()->sized.title};
    for (const auto& [name, size] : rows.front()->sized.axes)
        title.push_back(name == axis || (axis == "height" && name == "width") ? "" : fmt::format("{} {}", name, size));
    chart.title = toQString(dotted(title));
    for (const ComparedWork* row : rows) {
        const auto size = static_cast<double>(std::ranges::find(row->sized.axes, axis, &Dimension::name)->size);
        if (size == 0) chart.scale = Lines::Scale::counts;
        for (std::size_t contender = 0; contender < row->cells.size(); ++contender) {
            if (const std::optional<Spread>& speed = row->cells[contender].speed)
                chart.lines[contender].points.push_back({size, speed->median, toQString(row->details)});
        }
    }
    const bool isSwept = std::ranges::any_of(chart.lines, [](const Lines::Line& line) {
        return std::ranges::adjacent_find(line.points, std::not_equal_to(), &Lines::Point::x) != line.points.end();
    });
    return isSwept ? std::optional(chart) : std::nullopt;
}

}  // namespace

std::vector<Lines::Line> emptyLinesOf(const RunComparison& comparison) {
    std::vector<Lines::Line> lines;
    lines.reserve(comparison.contenders.size());
    for (const Contender& contender : comparison.contenders)
        lines.push_back({toQString(legendNameOf(comparison, contender)), contender.device, {}});
    return lines;
}

QString speedAxisTitle(const std::string& unit) { return Words::tr("%1, higher is better").arg(toQString(unit)); }

std::vector<Drawing> sizeDrawings(const ChartInput& input) {
    std::set<std::string> axes;
    for (const ComparedWork& row : input.comparison.rows) {
        for (const Dimension& axis : row.sized.axes) axes.insert(axis.name);
    }
    std::vector<Drawing> drawings;
    for (const std::string& axis : axes) {
        for (const Rows& rows : sweepsAlong(input.comparison, axis)) {
            if (auto chart = sizeChartOf(input.comparison, rows, axis))
                drawings.push_back(lineDrawing(std::move(*chart)));
        }
    }
    return drawings;
}

std::vector<Drawing> sweepDrawings(const ChartInput& input) {
    std::vector<Drawing> drawings;
    for (const std::vector<const ComparedWork*>& rows : sweepsOf(input.comparison)) {
        Lines chart{.title = toQString(dotted({rows.front()->title, rows.front()->detailsButBatch})),
                    .xTitle = Words::tr("batch"),
                    .yTitle = speedAxisTitle(rows.front()->unit),
                    .scale = Lines::Scale::doubling,
                    .lines = emptyLinesOf(input.comparison)};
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

std::vector<Drawing> depthDrawings(const ChartInput& input) {
    std::vector<Drawing> drawings;
    for (std::vector<const ComparedWork*>& rows : sweepsOf(input.comparison, &ComparedWork::detailsButDepth)) {
        if (!rows.front()->language) continue;
        std::ranges::sort(rows, {}, [](const ComparedWork* row) { return row->language.depth; });
        Lines chart{.title = toQString(dotted({rows.front()->title, rows.front()->detailsButDepth})),
                    .xTitle = Words::tr("tokens already in the conversation"),
                    .yTitle = speedAxisTitle(rows.front()->unit),
                    .scale = Lines::Scale::counts,
                    .lines = emptyLinesOf(input.comparison)};
        for (const ComparedWork* row : rows) {
            const std::int64_t depth = row->language.depth;
            for (std::size_t contender = 0; contender < row->cells.size(); ++contender) {
                if (const std::optional<Spread>& speed = row->cells[contender].speed)
                    chart.lines[contender].points.push_back(
                        {static_cast<double>(depth), speed->median, Words::tr("depth %1").arg(depth)});
            }
        }
        drawings.push_back(lineDrawing(std::move(chart)));
    }
    return drawings;
}

std::vector<Drawing> sensorDrawings(const ChartInput& input) {
    const auto& [runs, comparison, baseline] = input;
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
        const std::vector<TrendPoint> trend = history.trendOf(line.device, work.work);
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
            return result.measurement.throughput && result.test == row->test && result.work.mode == row->mode &&
                   workDetails(result) == row->details;
        });
        if (work != run.results.end()) works.push_back(*work);
    }
    return works;
}

}  // namespace tensordyno
