#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "engine/results/inventory.h"

class QCPGraph;
class QCPItemText;

namespace tensordyno {

class Plot;

/// One quantity over time. Changes show only at `redraw`, so that its caller decides how often that is.
class LiveChart : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(LiveChart)

public:
    enum class Floor : std::uint8_t { zero, lowestValue };

    LiveChart(const QString& axisTitle, Floor floor);

    /// Empties the chart, which shows `placeholder` until it has a point.
    void restart(const DeviceInfo& device, const QString& placeholder);
    void setAxisTitle(const QString& title);
    void addPoint(double seconds, double value);
    void redraw(double spanS);

    [[nodiscard]] int pointCount() const;

protected:
    void changeEvent(QEvent* event) override;

private:
    void applyLook();
    [[nodiscard]] QString describe(const QPoint& position) const;

    Floor floor_;
    DeviceInfo device_;
    Plot* plot_;
    QCPGraph* graph_;
    QCPItemText* placeholder_;
};

}  // namespace tensordyno
