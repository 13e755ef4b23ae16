#include "ui/charts/profile_chart.h"

#include <algorithm>

#include "engine/analysis/profile.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int plotLines = 17;
constexpr double giga = 1e9;

class Words {
    Q_DECLARE_TR_FUNCTIONS(ProfileChart)
};

struct Profile {
    QString title;
    std::vector<LayerTime> layers;
    std::string unit;  // of the arithmetic
    std::optional<double> peakFlopsPerS;
    std::optional<double> peakBytesPerS;
};

using Painter = void (*)(Plot&, const Profile&, const Theme&, const QFont&);

Drawing drawingOf(Profile whole, int legendLines, Painter paint) {
    const auto profile = std::make_shared<const Profile>(std::move(whole));
    const auto legendHeight = [legendLines](const QFont& font) {
        return Plot::legendPitch(font) * (1 + legendLines) + 8;
    };
    const auto height = [=](const QFont& font) { return legendHeight(font) + plotLines * QFontMetrics(font).height(); };
    const auto draw = [=](Plot& plot, const Theme& theme, const QFont& font) {
        QFont bold = font;
        bold.setWeight(QFont::DemiBold);
        plot.setLook(theme, font);
        plot.addLegendLine(0, std::nullopt, profile->title, theme.text, bold);
        paint(plot, *profile, theme, font);
        const int line = QFontMetrics(font).height();
        plot.axisRect()->setMinimumMargins({5 * line, legendHeight(font), 2 * line, 0});
    };
    return {height, draw};
}

QString describeLayer(const Profile& profile, const LayerTime& layer) {
    return toQString(layer.layer + "\n" +
                     dotted({formatFigure(layer.ms()) + " ms",
                             layer.flops > 0 ? formatScaled(layer.flopsPerSecond(), profile.unit + "/s") : "",
                             formatScaled(layer.bytesPerSecond(), "B/s")}) +
                     "\n" + layer.kernel);
}

int stagesIn(const std::vector<LayerTime>& layers) {
    const auto isMoreThanForward = [](const LayerTime& layer) { return layer.ms() > layer.stageMs.front(); };
    return std::ranges::any_of(layers, isMoreThanForward) ? 3 : 1;
}

void paintTimes(Plot& plot, const Profile& profile, const Theme& theme, const QFont& font) {
    const std::array names{Words::tr("Forward"), Words::tr("Backward"), Words::tr("Update")};
    const std::vector<LayerTime>& layers = profile.layers;
    QCPBars* below = nullptr;
    for (int stage = 0; stage < stagesIn(layers); ++stage) {
        auto* bars = new QCPBars(plot.xAxis, plot.yAxis);
        bars->setPen(Qt::NoPen);
        bars->setBrush(theme.series.at(stage));
        bars->setStackingGap(0);
        bars->moveAbove(std::exchange(below, bars));
        for (std::size_t index = 0; index < layers.size(); ++index)
            bars->addData(static_cast<double>(index + 1), layers[index].stageMs.at(stage));
        plot.addLegendLine(1 + stage, theme.series.at(stage), names.at(stage), theme.text, font);
    }
    const LayerTime& longest = *std::ranges::max_element(layers, {}, &LayerTime::ms);
    plot.addLegendLine(1 + stagesIn(layers), std::nullopt,
                       Words::tr("Longest: %1").arg(describeLayer(profile, longest).replace('\n', " · ")), theme.muted,
                       font);
    plot.xAxis->setRange(0.3, static_cast<double>(layers.size()) + 0.7);
    plot.xAxis->setLabel(Words::tr("layer, in the order of the pass"));
    plot.xAxis->grid()->setVisible(false);
    const auto ticker = QSharedPointer<QCPAxisTickerFixed>::create();
    ticker->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    plot.xAxis->setTicker(ticker);
    plot.yAxis->setRange(0, 1.05 * longest.ms());
    plot.yAxis->setLabel(Words::tr("ms, lower is better"));
    plot.describePoint = [&plot, &profile, &layers](const QPoint& position) {
        const auto index = static_cast<std::size_t>(std::lround(plot.xAxis->pixelToCoord(position.x())) - 1);
        return index < layers.size() ? describeLayer(profile, layers[index]) : QString();
    };
}

QPointF placeOf(const LayerTime& layer) {
    return {static_cast<double>(layer.flops) / static_cast<double>(layer.bytes), layer.flopsPerSecond() / giga};
}

void makeLogarithmic(QCPAxis& axis, const QString& label, const QCPRange& range) {
    const auto ticker = QSharedPointer<QCPAxisTickerLog>::create();
    ticker->setLogBase(range.upper / range.lower > 300 ? 10 : 2);
    ticker->setTickCount(8);
    axis.setScaleType(QCPAxis::stLogarithmic);
    axis.setTicker(ticker);
    axis.setNumberPrecision(7);
    axis.setRange(range);
    axis.setLabel(label);
}

void paintRoofline(Plot& plot, const Profile& profile, const Theme& theme, const QFont& font) {
    constexpr double margin = 1.5;
    const double bandwidth = profile.peakBytesPerS.value_or(0) / giga;
    const double arithmetic = profile.peakFlopsPerS.value_or(0) / giga;
    QCPGraph* dots = plot.addGraph();
    dots->setLineStyle(QCPGraph::lsNone);
    dots->setScatterStyle({QCPScatterStyle::ssDisc, theme.series.front(), 7});
    for (const LayerTime& layer : profile.layers) dots->addData(placeOf(layer).x(), placeOf(layer).y());
    plot.addLegendLine(1, theme.series.front(), Words::tr("Layers that multiply, all their steps together"), theme.text,
                       font);

    bool found = false;
    QCPRange across = dots->getKeyRange(found);
    QCPRange up = dots->getValueRange(found);
    const bool hasRoof = bandwidth > 0 && arithmetic > 0;
    if (hasRoof) across.expand(arithmetic / bandwidth);
    across = {across.lower / margin, across.upper * margin};
    if (hasRoof) {
        QCPGraph* roof = plot.addGraph();
        roof->setPen(QPen(theme.text, 2));
        roof->setData({across.lower, arithmetic / bandwidth, across.upper},
                      {across.lower * bandwidth, arithmetic, arithmetic});
        up.expand(QCPRange(across.lower * bandwidth, arithmetic));
    }
    const QString ceilings = Words::tr("Measured ceilings: %1 of memory, %2 of arithmetic")
                                 .arg(toQString(formatScaled(bandwidth * giga, "B/s")),
                                      toQString(formatScaled(arithmetic * giga, profile.unit + "/s")));
    plot.addLegendLine(2, hasRoof ? std::optional(theme.text) : std::nullopt,
                       hasRoof ? ceilings : Words::tr("The device's ceilings are not known."), theme.text, font);
    makeLogarithmic(*plot.xAxis, Words::tr("%1s per byte of inputs and outputs").arg(toQString(profile.unit)), across);
    makeLogarithmic(*plot.yAxis, Words::tr("G%1/s, higher is better").arg(toQString(profile.unit)),
                    {up.lower / margin, up.upper * margin});
    plot.describePoint = [&plot, &profile](const QPoint& position) {
        return describeLayer(profile, *std::ranges::min_element(profile.layers, {}, [&](const LayerTime& layer) {
                                 return std::hypot(plot.xAxis->coordToPixel(placeOf(layer).x()) - position.x(),
                                                   plot.yAxis->coordToPixel(placeOf(layer).y()) - position.y());
                             }));
    };
}

}  // namespace

std::optional<Drawing> layerTimeDrawing(const QString& title, const Result& result) {
    Profile profile{title, layerTimesOf(result), operationUnit(result.work.precision)};
    if (profile.layers.empty()) return std::nullopt;
    const int stages = stagesIn(profile.layers);
    return drawingOf(std::move(profile), stages + 1, paintTimes);
}

std::optional<Drawing> rooflineDrawing(const QString& title, const Result& result) {
    Profile profile{title, layerTimesOf(result), operationUnit(result.work.precision), result.peakFlopsPerS,
                    result.peakBytesPerS};
    std::erase_if(profile.layers,
                  [](const LayerTime& layer) { return layer.flopsPerSecond() <= 0 || layer.bytes <= 0; });
    if (profile.layers.empty()) return std::nullopt;
    return drawingOf(std::move(profile), 2, paintRoofline);
}

}  // namespace tensordyno
