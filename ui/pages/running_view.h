#pragma once

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include "engine/results/tracker.h"

class QBoxLayout;
class QLabel;
class QProgressBar;
class QTableView;

namespace tensordyno {

class BenchmarkService;
class LiveChart;
class ResultsModel;

/// The Benchmark page during a run. Events only note what happened; a timer draws it, ten times a second at most.
class RunningView : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(RunningView)

public:
    explicit RunningView(BenchmarkService& service);

    void begin(const RunInfo& run);

private:
    /// A chart, under its latest value in large type.
    struct Meter {
        QLabel* caption = nullptr;
        QLabel* value = nullptr;
        LiveChart* chart = nullptr;
    };

    static Meter addMeter(QBoxLayout* row, LiveChart* chart);
    void startTest(std::size_t index);
    void noteProgress(const Progress& progress);
    void noteSample(const Sample& sample);
    void restartMeters();
    void redraw();
    [[nodiscard]] QString phaseText() const;

    RunInfo run_;
    RunTracker tracker_;
    QElapsedTimer runClock_;
    QElapsedTimer measuringClock_;  ///< invalid until the current test is measuring
    QTimer redrawTimer_;
    std::optional<Sample> latest_;  ///< if it is not drawn yet
    double latestS_ = 0;
    QString unit_;                      ///< of the speed meter
    bool metersAreOfThisTest_ = false;  ///< the last test's curves stay while the next one prepares

    QLabel* title_;
    QLabel* subtitle_;
    QLabel* phase_;
    QLabel* remaining_;
    QProgressBar* progress_;
    Meter speed_;
    Meter loss_;
    ResultsModel* results_;
    QTableView* table_;
};

}  // namespace tensordyno
