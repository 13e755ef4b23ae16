#pragma once

#include <QStackedWidget>

#include <string>

#include "engine/core/run.h"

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

    // Both throw a UsageError if a run is going, or this machine is not as that one needs it.
    void runAgain(const RunRecord& run);
    void resume(const RunRecord& run);

signals:
    void compareRequested(const std::string& runId);
    void modelWanted();

private:
    void requireReady() const;
    void start(const RunRecord& run);
    void showResults(const RunRecord& run, const QString& error);
    void retryFailedTests();

    BenchmarkService& service_;
    Catalog catalog_;  ///< empty until the devices are known
    Inventory inventory_;
    SetupView* setup_;
    RunningView* running_;
    ResultView* done_;
    QPushButton* retry_;
    QPushButton* resume_;
};

}  // namespace tensordyno
