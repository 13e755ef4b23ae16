// What the charts share. qcustomplot.h is slow to compile: include this only from this folder's sources.
#pragma once

#include <qcustomplot.h>

#include <functional>

#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

/// A plot that stays sharp when its window moves to a screen of another scale, and explains what is under the mouse.
class Plot : public QCustomPlot {
public:
    std::function<QString(const QPoint&)> describePoint;

    // QCustomPlot would keep the wheel from the page that scrolls around it.
    Plot() { setAttribute(Qt::WA_NoMousePropagation, false); }

    void setLook(const Theme& theme, const QFont& font) {
        setBackground(theme.surface);
        for (QCPAxis* axis : {xAxis, yAxis}) setLook(*axis, theme, font);
    }

    static void setLook(QCPAxis& axis, const Theme& theme, const QFont& font) {
        axis.setBasePen(QPen(theme.border));
        axis.setTickPen(Qt::NoPen);
        axis.setSubTicks(false);
        axis.setTickLabelColor(theme.muted);
        axis.setLabelColor(theme.muted);
        axis.setTickLabelFont(font);
        axis.setLabelFont(font);
        axis.setLabelPadding(axis.orientation() == Qt::Vertical ? 10 : 4);
        axis.ticker()->setTickStepStrategy(QCPAxisTicker::tssReadability);
        axis.grid()->setPen(QPen(theme.border, 0, Qt::DotLine));
        axis.grid()->setZeroLinePen(Qt::NoPen);
    }

    /// At this size, moved and scaled by `placement`.
    void paintInto(QImage& image, const QTransform& placement, const QSize& size) {
        QCPPainter painter(&image);
        painter.setTransform(placement);
        painter.setMode(QCPPainter::pmNonCosmetic);
        toPainter(&painter, size.width(), size.height());
    }

protected:
    bool event(QEvent* event) override {
        if (event->type() == QEvent::Paint && !qFuzzyCompare(bufferDevicePixelRatio(), devicePixelRatioF())) {
            setBufferDevicePixelRatio(devicePixelRatioF());
            replot(rpQueuedReplot);
        }
        if (event->type() == QEvent::ToolTip && describePoint) {
            const auto* help = static_cast<QHelpEvent*>(event);
            QToolTip::showText(help->globalPos(), plainToolTip(describePoint(help->pos())), this);
            return true;
        }
        return QCustomPlot::event(event);
    }

    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

}  // namespace tensordyno
