#pragma once

#include <QWidget>

#include <string>

#include "ui/report/charts.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QPushButton;
class QVBoxLayout;

namespace tensordyno {

class ShareButton;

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

    /// It has only this run's id and a set-up, with the devices as they were.
    void measuringRequested(const tensordyno::RunRecord& likeThis);
    void resumeRequested(const tensordyno::RunRecord& run);
    void retryRequested(const tensordyno::RunRecord& run);

private:
    void fill();
    void addCheckup(std::size_t device);
    void addDetails();
    void addFindings();
    void addOutcome();
    /// Into `panel`, or if that is null into one of its own.
    void addChart(QVBoxLayout* panel, const Chart& kind, const RunComparison& comparison);
    void addVerdicts(const RunComparison& comparison);
    void addHeadlines(const RunComparison& comparison);
    void addRemarks(bool failures);
    void addTable();
    void addTeamTables();
    void addProfiles();

    RunRecord run_;
    QString error_;
    QLabel* title_;
    QLabel* subtitle_;
    QComboBox* checkedDevice_;
    ShareButton* share_;
    QPushButton* resume_;
    QPushButton* retry_;
    QVBoxLayout* page_ = nullptr;
    QHBoxLayout* header_ = nullptr;
    QVBoxLayout* body_ = nullptr;  ///< the page; or under a checkup's answers, its fold
};

}  // namespace tensordyno
