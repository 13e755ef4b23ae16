#include "ui/charts/live_chart.h"

#include <algorithm>

#include "ui/charts/plot.h"

namespace tensordyno {

LiveChart::LiveChart(const QString& axisTitle, Floor floor)
    : floor_(floor), plot_(new Plot), graph_(plot_->addGraph()), placeholder_(new QCPItemText(plot_)) {
    makeSectionLayout(this)->addWidget(plot_);
    setAxisTitle(axisTitle);
    setMinimumHeight(11 * fontMetrics().height());
    plot_->xAxis->setLabel(tr("seconds"));
    plot_->xAxis->grid()->setVisible(false);
    plot_->yAxis->ticker()->setTickCount(4);
    plot_->describePoint = [this](const QPoint& position) { return describe(position); };
    placeholder_->position->setType(QCPItemPosition::ptAxisRectRatio);
    placeholder_->position->setCoords(0.5, 0.5);
}

void LiveChart::restart(const DeviceInfo& device, const QString& placeholder) {
    device_ = device;
    graph_->data()->clear();
    placeholder_->setText(placeholder);
    applyLook();
}

void LiveChart::setAxisTitle(const QString& title) {
    setAccessibleName(title);
    plot_->yAxis->setLabel(title);
}

void LiveChart::addPoint(double seconds, double value) {
    if (std::isfinite(value)) graph_->addData(seconds, value);
}

int LiveChart::pointCount() const { return graph_->dataCount(); }

void LiveChart::redraw(double spanS) {
    constexpr int mostDots = 40;
    bool hasPoints = false;
    const QCPRange values = graph_->getValueRange(hasPoints);
    if (hasPoints) {
        const double margin = std::max({0.2 * values.size(), 0.005 * std::abs(values.upper), 1e-9});
        plot_->yAxis->setRange(floor_ == Floor::zero ? QCPRange(0, 1.2 * values.upper)
                                                     : QCPRange(values.lower - margin, values.upper + margin));
    }
    plot_->xAxis->setRange(0, spanS);
    plot_->yAxis->setTickLabels(hasPoints);
    plot_->yAxis->grid()->setVisible(hasPoints);
    placeholder_->setVisible(!hasPoints);
    graph_->setScatterStyle(
        QCPScatterStyle(pointCount() <= mostDots ? QCPScatterStyle::ssDisc : QCPScatterStyle::ssNone, 4));
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void LiveChart::changeEvent(QEvent* event) {
    if (event->type() != QEvent::StyleChange) return;
    applyLook();
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void LiveChart::applyLook() {
    const Theme& theme = currentTheme();
    QColor color = deviceColors({device_}, theme).front();
    plot_->setLook(theme, font());
    placeholder_->setColor(theme.muted);
    placeholder_->setFont(font());
    graph_->setPen(QPen(color, 2));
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
