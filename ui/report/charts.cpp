#include "ui/report/charts.h"

#include <QCoreApplication>

#include <algorithm>
#include <array>

#include "engine/analysis/verdict.h"
#include "ui/charts/loss_chart.h"
#include "ui/charts/ranking_chart.h"
#include "ui/report/bar_charts.h"
#include "ui/report/detail_charts.h"
#include "ui/report/latency_charts.h"
#include "ui/report/line_charts.h"

namespace tensordyno {
namespace {

std::vector<Drawing> lossDrawings(const ChartInput& input) {
    LossCurves curves = lossCurvesOf(input.runs);
    return curves.panels.empty() ? std::vector<Drawing>() : std::vector{lossDrawing(std::move(curves))};
}

std::vector<Drawing> summaryDrawings(const ChartInput& input) {
    return usualChartOf(input.runs).name == "loss" ? lossDrawings(input) : headlineDrawings(input);
}

/// A trend needs the history, and so comes from trendDrawing. A checkup is a whole page, from drawCheckups.
std::vector<Drawing> drawnElsewhere(const ChartInput& /*input*/) { return {}; }

template <std::vector<Ranking> (*Rank)(const RunComparison&, std::optional<std::size_t>)>
std::vector<Drawing> rankingDrawings(const ChartInput& input) {
    std::vector<Drawing> drawings;
    std::ranges::transform(Rank(input.comparison, input.baseline), std::back_inserter(drawings), rankingDrawing);
    return drawings;
}

constexpr unsigned everywhere = inResults | inCompare | inReport | inReview;
constexpr unsigned ranking = amongRankings | inReview;

constexpr auto charts = std::to_array<Chart>({
    {"overall", QT_TRANSLATE_NOOP("Charts", "Overall"), rankingDrawings<rankOverall>, ranking},
    {"tests", QT_TRANSLATE_NOOP("Charts", "By test"), rankingDrawings<rankByTest>, ranking},
    {"per-watt", QT_TRANSLATE_NOOP("Charts", "Per watt"), rankingDrawings<rankPerWatt>, ranking},
    {"value", QT_TRANSLATE_NOOP("Charts", "For the money"), rankingDrawings<rankForTheMoney>, ranking},
    {"heat", QT_TRANSLATE_NOOP("Charts", "Heat and power"), rankingDrawings<rankHeatAndPower>, ranking},
    {"score", QT_TRANSLATE_NOOP("Charts", "Scores"), scoreDrawings, inCompare | inReport},
    {"speed", QT_TRANSLATE_NOOP("Charts", "Speed"),
     [](const ChartInput& input) { return metricDrawings(input, throughputMetric); }, inResults | inCompare | inReport},
    {"efficiency", QT_TRANSLATE_NOOP("Charts", "Speed per watt"),
     [](const ChartInput& input) { return metricDrawings(input, "items_per_joule"); }, inCompare | inReport},
    {"memory", QT_TRANSLATE_NOOP("Charts", "Memory needed"),
     [](const ChartInput& input) { return metricDrawings(input, "memory_bytes"); }, inCompare},
    {"scaling", QT_TRANSLATE_NOOP("Charts", "Scaling"), scalingDrawings, everywhere},
    {"links", QT_TRANSLATE_NOOP("Charts", "Links by size"), linkDrawings, everywhere},
    {"loss", QT_TRANSLATE_NOOP("Charts", "Loss curves"), lossDrawings, inCompare | inReport},
    {"sweep", QT_TRANSLATE_NOOP("Charts", "Speed by batch"), sweepDrawings, everywhere},
    {"sizes", QT_TRANSLATE_NOOP("Charts", "Speed by size"), sizeDrawings, everywhere},
    {"speed-latency", QT_TRANSLATE_NOOP("Charts", "Speed against latency"), speedLatencyDrawings, everywhere},
    {"latency", QT_TRANSLATE_NOOP("Charts", "Latency"), latencyDrawings, inOwnResults | inCompare},
    {"p90", QT_TRANSLATE_NOOP("Charts", "Latency, 90th percentile"),
     [](const ChartInput& input) { return metricDrawings(input, "p90_ms"); }, inCompare},
    {"p99", QT_TRANSLATE_NOOP("Charts", "Latency, 99th percentile"),
     [](const ChartInput& input) { return metricDrawings(input, "p99_ms"); }, inCompare},
    {"depth", QT_TRANSLATE_NOOP("Charts", "Speed by depth"), depthDrawings, everywhere},
    {"first-token", QT_TRANSLATE_NOOP("Charts", "Time to the first token"),
     [](const ChartInput& input) { return metricDrawings(input, firstTokenMetric); }, inResults | inCompare | inReport},
    {"transfers", QT_TRANSLATE_NOOP("Charts", "Transfers by size"), transferDrawings, everywhere},
    {"stability", QT_TRANSLATE_NOOP("Charts", "Speed under load"), stabilityDrawings, everywhere},
    {"sensors", QT_TRANSLATE_NOOP("Charts", "Sensors"), sensorDrawings, inResults | inCompare | inReport},
    {"roofline", QT_TRANSLATE_NOOP("Charts", "Roofline"), rooflineDrawings,
     inCompare | inReport | inReview | inProfile},
    {"layers", QT_TRANSLATE_NOOP("Charts", "Time per layer"), layerDrawings,
     inCompare | inReport | inReview | inProfile},
    {"trend", QT_TRANSLATE_NOOP("Charts", "Speed over time"), drawnElsewhere},
    {"checkup", QT_TRANSLATE_NOOP("Charts", "Checkup"), drawnElsewhere},
    {"summary", QT_TRANSLATE_NOOP("Charts", "Summary"), summaryDrawings},
});

}  // namespace

QString Chart::title() const { return QCoreApplication::translate("Charts", untranslatedTitle); }

std::vector<Chart> chartsIn(unsigned places) {
    std::vector<Chart> found;
    std::ranges::copy_if(charts, std::back_inserter(found),
                         [&](const Chart& chart) { return (chart.places & places) != 0; });
    return found;
}

const Chart& chartNamed(std::string_view name) {
    std::array<std::string_view, charts.size()> names;
    std::ranges::transform(charts, names.begin(), &Chart::name);
    return charts.at(indexOfWord({.subject = "chart", .words = names}, name));
}

const Chart& usualChartOf(std::span<const RunRecord> runs) {
    const bool isAboutLearning =
        !runs.empty() && std::ranges::all_of(runs, isAllAboutHealth) && !lossCurvesOf(runs).panels.empty();
    return chartNamed(isAboutLearning ? "loss" : "speed");
}

}  // namespace tensordyno
