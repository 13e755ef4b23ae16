#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "ui/charts/line_chart.h"

class QCPGraph;
class QLabel;

namespace tensordyno {

/// One quantity over time, under its latest value. Several stack, and their time axes line up.
/// Changes show only at `redraw`, so that its caller decides how often that is.
class LiveChart : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(LiveChart)

public:
    enum class Floor : std::uint8_t { zero, lowestValue };

    LiveChart(QString title, Floor floor);

    /// `direction` says which way is better, if one is.
    void setUnit(const QString& unit, const QString& direction = {});
    void setDevice(const DeviceInfo& device);
    void dropPointsBefore(double seconds);
    void addPoint(double seconds, double value);
    void redraw(double fromS, double toS, bool labelsTime);

    [[nodiscard]] int pointCount() const;

    /// What it shows, for a picture.
    [[nodiscard]] Lines lines() const;

protected:
    void changeEvent(QEvent* event) override;

private:
    void applyLook();
    [[nodiscard]] QString describe(const QPoint& position) const;

    QString title_;
    QString unit_;
    Floor floor_;
    DeviceInfo device_;
    QLabel* caption_;
    QLabel* value_;
    Plot* plot_;
    QCPGraph* graph_;
};

}  // namespace tensordyno
