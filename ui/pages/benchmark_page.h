#pragma once

#include <QStackedWidget>

#include <string>

#include "engine/results/run.h"

class QPushButton;
class QSettings;

namespace tensordyno {

class BenchmarkService;
class ResultView;
class RunningView;
class SetupView;

/// Shows one of its three states: before, during and after a run.
class BenchmarkPage : public QStackedWidget {
    Q_OBJECT

public:
    BenchmarkPage(BenchmarkService& service, QSettings& settings);

signals:
    void compareRequested(const std::string& runId);

private:
    void start(const RunInfo& run);
    void showResults(const RunRecord& run, const QString& error);
    void retryFailedTests();

    BenchmarkService& service_;
    SetupView* setup_;
    RunningView* running_;
    ResultView* done_;
    QPushButton* retry_;
};

}  // namespace tensordyno
