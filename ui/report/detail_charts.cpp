#include "ui/report/detail_charts.h"

#include <QCoreApplication>

#include <algorithm>
#include <map>

#include "engine/analysis/text/wording.h"
#include "engine/core/microbenchmark.h"
#include "ui/charts/line_chart.h"
#include "ui/charts/profile_chart.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

using Points = std::vector<Lines::Point>;

class Words {
    Q_DECLARE_TR_FUNCTIONS(DetailCharts)
};

/// A chart like `form` for each kind of work that has points, with each contender's first round as a line.
std::vector<Lines> linesByWork(const Lines& form, const ChartInput& input, Points (*pointsOf)(const Result&)) {
    const auto& [runs, comparison, baseline] = input;
    std::vector<Lines> charts;
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index) {
        const Contender& contender = comparison.contenders[index];
        const auto run = std::ranges::find(runs, contender.run, [](const RunRecord& each) { return each.info.id; });
        for (const Result& result : run->results) {
            Points points = contender.gave(result) && result.repeat == 0 ? pointsOf(result) : Points();
            if (points.empty()) continue;
            const QString title = toQString(dotted({workTitle(run->info, result), workDetails(result)}));
            auto chart = std::ranges::find(charts, title, &Lines::title);
            if (chart == charts.end()) {
                chart = charts.insert(chart, form);
                chart->title = title;
                chart->yTitle = Words::tr("%1, higher is better").arg(toQString(result.unit));
                for (const Contender& each : comparison.contenders)
                    chart->lines.push_back({toQString(each.name), each.device, {}});
            }
            chart->lines[index].points = std::move(points);
        }
    }
    return charts;
}

std::vector<Drawing> drawn(const std::vector<Lines>& charts) {
    std::vector<Drawing> drawings(charts.size());
    std::ranges::transform(charts, drawings.begin(), lineDrawing);
    return drawings;
}

Points bandwidthsOf(const Result& result) {
    Points points;
    points.reserve(result.measurement.transfers.size());
    for (const auto& [bytes, ms] : result.measurement.transfers) {
        const auto size = static_cast<double>(bytes);
        points.push_back(
            {size, size / bytesPerGb * 1000 / ms,
             Words::tr("%1 in %2 µs").arg(toQString(formatBytes(bytes)), toQString(formatFigure(1000 * ms)))});
    }
    return points;
}

/// Its samples cover about equal times.
Points speedsOf(const Result& result) {
    Points points;
    if (result.work.model != burnInName || !result.flops) return points;
    for (const double ms : result.measurement.samplesMs) {
        const double percent =
            100 * static_cast<double>(points.size() + 1) / static_cast<double>(result.measurement.samplesMs.size());
        if (ms > 0) points.push_back({percent, static_cast<double>(*result.flops) / flopsPerTflop * 1000 / ms, {}});
    }
    return points;
}

Points scalingOf(const Result& result) {
    Points points;
    points.reserve(result.measurement.scaling.size());
    for (const auto& [devices, throughput, efficiency] : result.measurement.scaling) {
        points.push_back({static_cast<double>(devices), throughput,
                          Words::tr("%1 % efficiency").arg(100 * efficiency.value_or(1), 0, 'f', 0)});
    }
    return points;
}

Points idealScalingOf(const Result& result) {
    Points points = scalingOf(result);
    for (std::size_t index = 0; index < points.size(); ++index)
        points[index].y /= result.measurement.scaling[index].efficiency.value_or(1);
    return points;
}

/// Between hosts, each size has its slowest pair's average.
Points linkSpeedsOf(const Result& result) {
    std::map<std::int64_t, double> speeds;
    for (const AllReduceTime& time : result.measurement.allReduces) speeds[time.bytes] = time.busGbPerS;
    for (const StreamTime& time : result.measurement.streams) {
        double& speed = speeds.try_emplace(time.bytes, time.averageGbitPerS).first->second;
        speed = std::min(speed, time.averageGbitPerS);
    }
    Points points;
    if (speeds.size() < 2) return points;
    for (const auto& [bytes, speed] : speeds)
        points.push_back({static_cast<double>(bytes), speed, toQString(formatBytes(bytes))});
    return points;
}

std::vector<Drawing> profileDrawings(std::span<const RunRecord> runs, const auto& draw) {
    std::vector<Drawing> drawings;
    for (const RunRecord& run : runs) {
        for (const Result& result : run.results) {
            if (result.measurement.profile.empty()) continue;
            const QString title = toQString(dotted(
                {workTitle(run.info, result), workDetails(result), deviceTitle(deviceOf(run.info, result.device))}));
            if (auto drawing = draw(title, result)) drawings.push_back(std::move(*drawing));
        }
    }
    return drawings;
}

}  // namespace

std::vector<Drawing> transferDrawings(const ChartInput& input) {
    return drawn(
        linesByWork({.xTitle = Words::tr("size of one transfer"), .scale = Lines::Scale::bytes}, input, bandwidthsOf));
}

std::vector<Drawing> stabilityDrawings(const ChartInput& input) {
    return drawn(linesByWork({.xTitle = Words::tr("% of the way through the load")}, input, speedsOf));
}

std::vector<Drawing> scalingDrawings(const ChartInput& input) {
    const Lines form{.xTitle = Words::tr("devices"), .scale = Lines::Scale::counts};
    std::vector<Lines> charts = linesByWork(form, input, scalingOf);
    const std::vector<Lines> ideals = linesByWork(form, input, idealScalingOf);
    for (std::size_t index = 0; index < charts.size(); ++index) {
        for (std::size_t line = 0; line < charts[index].lines.size(); ++line)
            charts[index].lines[line].yardstick = ideals[index].lines[line].points;
        charts[index].aboutDashes = Words::tr("Dashed: the sum of the devices' speeds alone");
    }
    return drawn(charts);
}

std::vector<Drawing> linkDrawings(const ChartInput& input) {
    return drawn(linesByWork({.xTitle = Words::tr("size"), .scale = Lines::Scale::bytes}, input, linkSpeedsOf));
}

std::vector<Drawing> layerDrawings(const ChartInput& input) { return profileDrawings(input.runs, layerTimeDrawing); }
std::vector<Drawing> rooflineDrawings(const ChartInput& input) { return profileDrawings(input.runs, rooflineDrawing); }

}  // namespace tensordyno
