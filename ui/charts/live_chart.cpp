#include "ui/charts/live_chart.h"

#include <algorithm>

#include "engine/analysis/text/wording.h"
#include "ui/charts/plot.h"

namespace tensordyno {

LiveChart::LiveChart(QString title, Floor floor)
    : title_(std::move(title)),
      floor_(floor),
      caption_(makeOneLineLabel("", "muted")),
      value_(makeOneLineLabel("", "heading")),
      plot_(new Plot),
      graph_(plot_->addGraph()) {
    const int line = fontMetrics().height();
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->setSpacing(0);
    auto* header = new QHBoxLayout;
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);  // changing text must not move the charts
    header->addWidget(caption_, 1);
    header->addWidget(value_);
    layout->addLayout(header);
    layout->addWidget(plot_, 1);
    setFocusPolicy(Qt::TabFocus);  // for its menu
    plot_->setFocusPolicy(Qt::NoFocus);
    plot_->setMinimumHeight(3 * line);
    plot_->axisRect()->setAutoMargins(QCP::msBottom);
    plot_->axisRect()->setMinimumMargins({0, 0, 0, line / 2});
    plot_->axisRect()->setMargins({7 * line / 2, line / 2, line, 0});
    plot_->yAxis->ticker()->setTickCount(2);
    plot_->yAxis->setNumberPrecision(5);
    plot_->describePoint = [this](const QPoint& position) { return describe(position); };
}

void LiveChart::setUnit(const QString& unit, const QString& direction) {
    unit_ = unit;
    QStringList parts{unit.isEmpty() ? title_.toLower() : unit, direction};
    parts.removeAll("");
    setAccessibleName(parts.join(", "));
    caption_->setText(unit.isEmpty() ? title_ + ", " + direction : tr("%1 in %2").arg(title_, accessibleName()));
}

void LiveChart::setDevice(const DeviceInfo& device) {
    device_ = device;
    applyLook();
}

void LiveChart::dropPointsBefore(double seconds) { graph_->data()->removeBefore(seconds); }

void LiveChart::addPoint(double seconds, double value) {
    if (std::isfinite(value)) graph_->addData(seconds, value);
}

int LiveChart::pointCount() const { return graph_->dataCount(); }

void LiveChart::redraw(double fromS, double toS, bool labelsTime) {
    constexpr int mostDots = 40;
    bool hasPoints = false;
    const QCPRange values = graph_->getValueRange(hasPoints);
    value_->setText("–");
    if (hasPoints) {
        const double margin = std::max({0.2 * values.size(), 0.005 * std::abs(values.upper), 1e-9});
        plot_->yAxis->setRange(floor_ == Floor::zero ? QCPRange(0, 1.2 * values.upper)
                                                     : QCPRange(values.lower - margin, values.upper + margin));
        const double latest = graph_->dataMainValue(pointCount() - 1);
        value_->setText(unit_.isEmpty() ? QString::number(latest, 'g', 5)
                                        : toQString(formatFigure(latest)) + " " + unit_);
    }
    plot_->xAxis->setRange(fromS, toS);
    plot_->xAxis->setTickLabels(labelsTime);
    plot_->xAxis->setLabel(labelsTime ? tr("seconds since the start") : "");
    plot_->yAxis->setTickLabels(hasPoints);
    plot_->yAxis->grid()->setVisible(hasPoints);
    graph_->setScatterStyle(
        QCPScatterStyle(pointCount() <= mostDots ? QCPScatterStyle::ssDisc : QCPScatterStyle::ssNone, 4));
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

Lines LiveChart::lines() const {
    Lines::Line line{.name = toQString(deviceTitle(device_)), .device = device_};
    for (const QCPGraphData& point : *graph_->data()) line.points.push_back({point.key, point.value, {}});
    return {.title = title_, .xTitle = tr("seconds since the start"), .yTitle = accessibleName(), .lines = {line}};
}

void LiveChart::changeEvent(QEvent* event) {
    if (event->type() != QEvent::StyleChange) return;
    applyLook();
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void LiveChart::applyLook() {
    const Theme& theme = currentTheme();
    QColor color = deviceColor(device_, theme);
    plot_->setLook(theme, font());
    graph_->setPen(QPen(color, 1.5));
    color.setAlphaF(0.15F);
    graph_->setBrush(floor_ == Floor::zero ? QBrush(color) : QBrush());
}

QString LiveChart::describe(const QPoint& position) const {
    const double seconds = plot_->xAxis->pixelToCoord(position.x());
    const auto nearest = std::ranges::min_element(
        *graph_->data(), {}, [&](const QCPGraphData& point) { return std::abs(point.key - seconds); });
    if (nearest == graph_->data()->end()) return {};
    return tr("%1 at %2 s").arg(nearest->value).arg(nearest->key, 0, 'f', 2);
}

}  // namespace tensordyno
