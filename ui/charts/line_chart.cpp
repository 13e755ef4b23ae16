#include "ui/charts/line_chart.h"

#include <algorithm>
#include <limits>
#include <set>

#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int plotLines = 18;
constexpr std::size_t mostDots = 60;
constexpr double secondsPerDay = 24 * 60 * 60;

int legendHeight(const Lines& chart, const QFont& font) {
    const auto drawn = std::ranges::count_if(chart.lines, [](const Lines::Line& line) { return !line.points.empty(); });
    const int remarks = (chart.aboutDashes.isEmpty() ? 0 : 1) + (chart.aboutRings.isEmpty() ? 0 : 1);
    return Plot::legendPitch(font) * static_cast<int>(1 + drawn + remarks) + 8;
}

QCPGraph* addGraph(Plot& plot, const std::vector<Lines::Point>& points) {
    QVector<double> xs;
    QVector<double> ys;
    for (const Lines::Point& point : points) {
        xs.append(point.x);
        ys.append(point.y);
    }
    QCPGraph* graph = plot.addGraph();
    graph->setData(xs, ys);
    return graph;
}

void addLine(Plot& plot, const Lines::Line& line, const QColor& color) {
    if (!line.yardstick.empty()) addGraph(plot, line.yardstick)->setPen(QPen(color, 1, Qt::DashLine));
    QCPGraph* graph = addGraph(plot, line.points);
    graph->setPen(QPen(color, line.points.size() <= mostDots ? 2 : 1));  // wide pens are slow on long lines
    if (line.points.size() <= mostDots) graph->setScatterStyle({QCPScatterStyle::ssDisc, 6});
}

void addRings(Plot& plot, std::vector<Lines::Point> points, const QColor& color) {
    std::erase_if(points, [](const Lines::Point& point) { return !point.isRinged; });
    if (points.empty()) return;
    QCPGraph* graph = addGraph(plot, points);
    graph->setLineStyle(QCPGraph::lsNone);
    graph->setScatterStyle({QCPScatterStyle::ssCircle, color, 14});
}

void addLabels(Plot& plot, const std::vector<Lines::Point>& points, const QColor& color, const QFont& font) {
    for (const Lines::Point& point : points) {
        if (point.label.isEmpty()) continue;
        auto* label = new QCPItemText(&plot);
        label->setText(point.label);
        label->setFont(font);
        label->setColor(color);
        label->setPadding({4, 4, 4, 4});
        label->setPositionAlignment(Qt::AlignTop | Qt::AlignHCenter);
        label->position->setCoords(point.x, point.y);
    }
}

void addMark(Plot& plot, double x, const QColor& color) {
    auto* mark = new QCPItemStraightLine(&plot);
    mark->setPen(QPen(color, 1, Qt::DashLine));
    mark->point1->setCoords(x, 0);
    mark->point2->setCoords(x, plot.yAxis->range().upper);
}

void setDateTicks(QCPAxis& axis) {
    const auto ticker = QSharedPointer<QCPAxisTickerDateTime>::create();
    const bool spansDays = axis.range().size() > 5 * secondsPerDay;
    ticker->setDateTimeFormat(spansDays ? "yyyy-MM-dd" : "MM-dd hh:mm");
    ticker->setTickCount(4);
    axis.setTicker(ticker);
}

void setByteTicks(QCPAxis& axis) {
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (std::int64_t bytes = 2; bytes < std::int64_t{1} << 40; bytes *= 8)
        ticker->addTick(static_cast<double>(bytes), toQString(formatBytes(bytes)));
    axis.setScaleType(QCPAxis::stLogarithmic);
    axis.setTicker(ticker);
    axis.rescale();
}

/// At the points, as far as their labels have room.
void setCountTicks(QCPAxis& axis, const Lines& chart) {
    constexpr double leastShareBetween = 0.05;
    std::set<double> counts;
    for (const Lines::Line& line : chart.lines) {
        for (const Lines::Point& point : line.points) counts.insert(point.x);
    }
    const auto placeOf = [&](double count) { return chart.scale == Lines::Scale::doubling ? std::log(count) : count; };
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    double next = -std::numeric_limits<double>::infinity();
    for (const double count : counts) {
        if (placeOf(count) < next) continue;
        ticker->addTick(count, QString::number(count, 'f', 0));
        next = placeOf(count) + leastShareBetween * (placeOf(*counts.rbegin()) - placeOf(*counts.begin()));
    }
    axis.setTicker(ticker);
}

void setUpAxes(Plot& plot, const Lines& chart) {
    constexpr double margin = 1.08;
    constexpr double shortestSpanS = 600;
    plot.rescaleAxes();
    const QCPRange values = plot.yAxis->range();
    plot.yAxis->setRange(std::min(0.0, values.lower), margin * values.upper);
    plot.yAxis->setLabel(chart.yTitle);
    plot.xAxis->setLabel(chart.xTitle);
    plot.xAxis->grid()->setVisible(false);
    if (chart.scale == Lines::Scale::doubling) {
        plot.xAxis->setScaleType(QCPAxis::stLogarithmic);
        plot.xAxis->rescale();
    }
    if (chart.scale == Lines::Scale::bytes) setByteTicks(*plot.xAxis);
    if (chart.scale == Lines::Scale::counts || chart.scale == Lines::Scale::doubling) setCountTicks(*plot.xAxis, chart);
    plot.xAxis->scaleRange(margin);
    if (chart.scale != Lines::Scale::dates) return;
    plot.xAxis->setRange(plot.xAxis->range().center(), std::max(shortestSpanS, plot.xAxis->range().size()),
                         Qt::AlignCenter);
    setDateTicks(*plot.xAxis);
}

QString describeNearest(const Plot& plot, const Lines& chart, const QPoint& position) {
    double least = std::numeric_limits<double>::infinity();
    QString text;
    for (const Lines::Line& line : chart.lines) {
        for (const Lines::Point& point : line.points) {
            const double distance = std::hypot(plot.xAxis->coordToPixel(point.x) - position.x(),
                                               plot.yAxis->coordToPixel(point.y) - position.y());
            if (distance >= least) continue;
            least = distance;
            text = QString("%1\n%2 %3\n%4")
                       .arg(line.name, QString::number(point.y), chart.yTitle.section(',', 0, 0), point.note);
        }
    }
    return text.trimmed();
}

void drawLines(Plot& plot, const Lines& chart, const Theme& theme, const QFont& font) {
    plot.setLook(theme, font);
    QFont bold = font;
    bold.setWeight(QFont::DemiBold);
    std::size_t legendLine = 0;
    plot.addLegendLine(legendLine++, std::nullopt, chart.title, theme.text, bold);
    std::vector<DeviceInfo> devices(chart.lines.size());
    std::ranges::transform(chart.lines, devices.begin(), &Lines::Line::device);
    const std::vector<QColor> colors = deviceColors(devices, theme);
    for (std::size_t index = 0; index < colors.size(); ++index) {
        if (chart.lines[index].points.empty()) continue;
        plot.addLegendLine(legendLine++, colors[index], chart.lines[index].name, theme.text, font);
        addLine(plot, chart.lines[index], colors[index]);
        addRings(plot, chart.lines[index].points, theme.warning);
        addLabels(plot, chart.lines[index].points, colors[index], font);
    }
    setUpAxes(plot, chart);
    for (const double x : chart.marks) addMark(plot, x, theme.muted);
    if (!chart.aboutDashes.isEmpty())
        plot.addLegendLine(legendLine++, std::nullopt, chart.aboutDashes, theme.muted, font);
    if (!chart.aboutRings.isEmpty())
        plot.addLegendLine(legendLine, std::nullopt, chart.aboutRings, theme.warning, font);
    const int line = QFontMetrics(font).height();
    plot.axisRect()->setMinimumMargins({5 * line, legendHeight(chart, font), 2 * line, 0});
}

}  // namespace

Drawing lineDrawing(Lines lines) {
    const auto chart = std::make_shared<const Lines>(std::move(lines));
    const auto height = [chart](const QFont& font) {
        return legendHeight(*chart, font) + plotLines * QFontMetrics(font).height();
    };
    const auto draw = [chart](Plot& plot, const Theme& theme, const QFont& font) {
        drawLines(plot, *chart, theme, font);
        plot.describePoint = [chart, &plot](const QPoint& position) { return describeNearest(plot, *chart, position); };
    };
    return {height, draw};
}

}  // namespace tensordyno
