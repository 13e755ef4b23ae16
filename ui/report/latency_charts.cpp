#include "ui/report/latency_charts.h"

#include <QCoreApplication>

#include <algorithm>

#include "engine/analysis/text/wording.h"
#include "ui/report/line_charts.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

class Words {
    Q_DECLARE_TR_FUNCTIONS(Charts)
};

/// Those of all its repeats and runs.
std::vector<double> samplesOf(const ChartInput& input, const ComparedWork& row, std::size_t index) {
    const Contender& contender = input.comparison.contenders[index];
    std::vector<double> samples;
    for (const RunRecord& run : input.runs) {
        for (const Result& result : run.results) {
            const bool isOwn = result.work.batch == row.cells[index].batch && result.work.mode == row.mode &&
                               std::ranges::count(contender.parts, std::pair(run.info.id, result.device)) > 0;
            if (isOwn && contender.gave(result) && rowKeyOf(run.info, result, input.comparison.across) == row.key &&
                hasLatency(result))
                samples.insert(samples.end(), result.measurement.samplesMs.begin(), result.measurement.samplesMs.end());
        }
    }
    return samples;
}

/// By nearest rank, as the tables have them.
std::vector<Lines::Point> percentilesOf(std::vector<double> samples) {
    std::ranges::sort(samples);
    std::vector<Lines::Point> points;
    for (std::size_t percent = 1; percent <= 100 && !samples.empty(); ++percent) {
        points.push_back({static_cast<double>(percent), samples[(percent * samples.size() + 99) / 100 - 1],
                          Words::tr("%1 % of %2 passes").arg(percent).arg(samples.size())});
    }
    return points;
}

}  // namespace

std::vector<Drawing> latencyDrawings(const ChartInput& input) {
    std::vector<Drawing> drawings;
    for (const ComparedWork& row : input.comparison.rows) {
        Lines chart{.title = toQString(dotted({row.title, row.details})),
                    .xTitle = Words::tr("% of the passes that ended within that time; dashes at 50, 90 and 99"),
                    .yTitle = Words::tr("ms, lower is better"),
                    .lines = emptyLinesOf(input.comparison),
                    .marks = {50, 90, 99}};
        for (std::size_t index = 0; index < chart.lines.size() && row.mode == Mode::inference; ++index)
            chart.lines[index].points = percentilesOf(samplesOf(input, row, index));
        if (!std::ranges::all_of(chart.lines, [](const Lines::Line& line) { return line.points.empty(); }))
            drawings.push_back(lineDrawing(std::move(chart)));
    }
    return drawings;
}

std::vector<Drawing> speedLatencyDrawings(const ChartInput& input) {
    std::vector<Drawing> drawings;
    for (const std::vector<const ComparedWork*>& rows : sweepsOf(input.comparison)) {
        if (rows.front()->mode != Mode::inference || rows.front()->isMicrobenchmark) continue;
        Lines chart{.title = toQString(dotted({rows.front()->title, rows.front()->detailsButBatch})),
                    .xTitle = Words::tr("ms for a batch, median; each point is marked with its batch"),
                    .yTitle = speedAxisTitle(rows.front()->unit),
                    .lines = emptyLinesOf(input.comparison)};
        bool hasPoints = false;
        for (const ComparedWork* row : rows) {
            for (std::size_t index = 0; index < row->cells.size(); ++index) {
                const ComparedCell& cell = row->cells[index];
                const Spread* ms = cell.valueOf(metricNamed("median_ms"));
                if (!cell.speed || ms == nullptr) continue;
                chart.lines[index].points.push_back(
                    {.x = ms->median,
                     .y = cell.speed->median,
                     .note = Words::tr("batch %1 in %2 ms").arg(cell.batch).arg(toQString(formatFigure(ms->median))),
                     .label = QString::number(cell.batch)});
                hasPoints = true;
            }
        }
        if (hasPoints) drawings.push_back(lineDrawing(std::move(chart)));
    }
    return drawings;
}

}  // namespace tensordyno
