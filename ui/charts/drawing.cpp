#include "ui/charts/drawing.h"

#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int gap = 16;

}  // namespace

int heightOf(const std::vector<Drawing>& drawings, const QFont& font) {
    int height = 0;
    for (const Drawing& drawing : drawings) height += drawing.height(font) + gap;
    return std::max(0, height - gap);
}

void paintDrawings(QImage& image, const QTransform& placement, const QSize& size, const std::vector<Drawing>& drawings,
                   const Theme& theme, const QFont& font) {
    const double stretch = 1.0 * size.height() / std::max(1, heightOf(drawings, font));
    double top = 0;
    for (const Drawing& drawing : drawings) {
        Plot plot;
        drawing.draw(plot, theme, font);
        QCPPainter painter(&image);
        painter.setTransform(QTransform(placement).translate(0, std::round(top)));
        plot.paintWith(painter, {size.width(), static_cast<int>(stretch * drawing.height(font))});
        top += stretch * (drawing.height(font) + gap);
    }
}

ChartView::ChartView(const QString& accessibleName) {
    setAccessibleName(accessibleName);
    setFocusPolicy(Qt::TabFocus);  // for its menu
}

ChartView::~ChartView() = default;

void ChartView::setDrawings(std::vector<Drawing> drawings) {
    setFixedHeight(heightOf(drawings, font()));
    setHidden(drawings.empty());
    parts_.clear();
    int top = 0;
    for (Drawing& drawing : drawings) {
        const int partHeight = drawing.height(font());
        parts_.push_back({.drawing = std::move(drawing), .top = top, .height = partHeight});
        top += partHeight + gap;
    }
    update();
}

Plot& ChartView::plotOf(Part& part) {
    if (std::exchange(theme_, &currentTheme()) != &currentTheme()) {
        for (Part& each : parts_) each.plot.reset();
    }
    if (!part.plot) {
        part.plot = std::make_unique<Plot>();
        part.drawing.draw(*part.plot, *theme_, font());
    }
    return *part.plot;
}

QString ChartView::describe(const QPoint& position) {
    for (Part& part : parts_) {
        if (position.y() < part.top || position.y() >= part.top + part.height) continue;
        Plot& plot = plotOf(part);
        plot.layOut({width(), part.height});
        return plot.describePoint ? plot.describePoint(position - QPoint(0, part.top)) : QString();
    }
    return {};
}

bool ChartView::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainToolTip(describe(help->pos())), this);
    return true;
}

void ChartView::paintEvent(QPaintEvent* event) {
    for (Part& part : parts_) {
        if (!event->rect().intersects({0, part.top, width(), part.height})) continue;
        QCPPainter painter(this);
        painter.translate(0, part.top);
        plotOf(part).paintWith(painter, {width(), part.height});
    }
    if (!hasFocus()) return;
    QPainter painter(this);
    painter.setPen(currentTheme().accent);
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

}  // namespace tensordyno
