#pragma once

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

#include "engine/planning/tracker.h"
#include "ui/charts/live_chart.h"

class QBoxLayout;
class QLabel;
class QProgressBar;
class QTableView;

namespace tensordyno {

class BenchmarkService;

class ResultsModel;

/// The Benchmark page during a run. Events only note what happened; a timer draws it, ten times a second at most.
class RunningView : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(RunningView)

public:
    explicit RunningView(BenchmarkService& service);

    /// It has results if it is being resumed.
    void begin(RunRecord run);

private:
    LiveChart* addChart(QBoxLayout* column, const QString& title, LiveChart::Floor floor);
    void startTest(std::size_t index);
    void noteProgress(const Progress& progress);
    void noteSample(const Sample& sample);
    void noteReading(const Reading& reading);
    void clearCharts();
    void restartCharts();
    void redraw();
    void redrawCharts();
    [[nodiscard]] Result chartedWork() const;
    [[nodiscard]] QString phaseText() const;

    RunInfo run_;
    RunTracker tracker_;
    QElapsedTimer runClock_;
    QTimer redrawTimer_;
    bool isTiming_ = false;  ///< the current test has sent a sample
    double chartsFromS_ = 0;
    std::optional<double> newestPointS_;  ///< if it is not drawn yet

    QLabel* title_;
    QLabel* subtitle_;
    QLabel* warning_;
    QLabel* phase_;
    QLabel* remaining_;
    QProgressBar* progress_;
    QLabel* chartsTitle_;
    std::vector<LiveChart*> charts_;  ///< all of the following
    LiveChart* speed_ = nullptr;
    LiveChart* loss_ = nullptr;
    LiveChart* power_ = nullptr;
    LiveChart* temperature_ = nullptr;
    LiveChart* clock_ = nullptr;
    ResultsModel* results_;
    QTableView* table_;
};

}  // namespace tensordyno
