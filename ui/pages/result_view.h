#pragma once

#include <QWidget>

#include <string>

#include "ui/report/charts.h"

class QHBoxLayout;
class QLabel;
class QPushButton;
class QVBoxLayout;

namespace tensordyno {

/// One run's results: just after it, and again from the history.
class ResultView : public QWidget {
    Q_OBJECT

public:
    ResultView();

    /// Puts a button of the owning page beside Compare and Export.
    void addButton(QPushButton* button);

    /// `error`, if any, is about the run as a whole.
    void setRun(RunRecord run, const QString& error = {});
    [[nodiscard]] const RunRecord& run() const { return run_; }

signals:
    void compareRequested(const std::string& runId);

private:
    void addOutcome(const QString& error);
    /// Into `panel`, or if that is null into one of its own.
    void addChart(QVBoxLayout* panel, const Chart& kind, const RunComparison& comparison);
    void addVerdicts(const RunComparison& comparison);
    void addHeadlines(const RunComparison& comparison);
    void addRemarks(bool failures);
    void addTable();
    void addTeamTables();
    void addProfiles();

    RunRecord run_;
    QLabel* subtitle_;
    QHBoxLayout* header_ = nullptr;
    QVBoxLayout* body_ = nullptr;
};

}  // namespace tensordyno
