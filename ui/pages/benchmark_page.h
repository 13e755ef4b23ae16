#pragma once

#include <QStackedWidget>
#include <string>

#include "engine/core/run.h"

class QSettings;

namespace tensordyno {

class BenchmarkService;
class History;
class ResultView;
class RunningView;
class SetupView;

/// Shows one of its three states: before, during and after a run.
class BenchmarkPage : public QStackedWidget {
    Q_OBJECT

public:
    BenchmarkPage(BenchmarkService& service, History& history, QSettings& settings);

    [[nodiscard]] ResultView& results() const { return *done_; }

    // These throw a UsageError if a run is going, or this machine is not as that one needs it.
    void runAgain(const RunRecord& run);
    void runOnChosenDevices(const RunRecord& run);
    void resume(const RunRecord& run);
    void retryFailures(const RunRecord& run);
    /// If all goes well, the checkup with that id is shown again, with the new speeds.
    void measureForCheckup(const RunRecord& likeThis);

signals:
    void modelWanted();

private:
    void requireReady() const;
    void start(const RunRecord& run);
    void showResults(const RunRecord& run, const QString& error);

    BenchmarkService& service_;
    History& history_;
    Catalog catalog_;  ///< empty until the devices are known
    Inventory inventory_;
    std::string waitingCheckup_;
    SetupView* setup_;
    RunningView* running_;
    ResultView* done_;
};

}  // namespace tensordyno
