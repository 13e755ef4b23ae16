#pragma once

#include <QCoreApplication>
#include <QWidget>

#include <optional>
#include <string>
#include <vector>

#include "engine/results/run.h"

class QComboBox;
class QLabel;
class QListView;
class QPushButton;

namespace tensordyno {

class BarChart;
class LossChart;
class History;
class HistoryModel;

/// Side-by-side bars for the runs that are ticked in a list.
class ComparePage : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(ComparePage)

public:
    explicit ComparePage(History& history);

    /// Ticks these runs. One alone is joined by the newest other run of the same tests, if there is one.
    void compare(std::vector<std::string> runIds);

    /// Reads the list again, and keeps the ticks.
    void reload();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void loadTickedRuns();
    void drawChart();
    [[nodiscard]] std::optional<std::size_t> baseline() const;

    History& history_;
    std::vector<RunRecord> runs_;
    HistoryModel* model_;
    QListView* list_;
    QComboBox* scale_;
    QPushButton* export_;
    QLabel* hint_;
    QLabel* scores_;
    QLabel* caveats_;
    LossChart* losses_;
    BarChart* chart_;
};

}  // namespace tensordyno
