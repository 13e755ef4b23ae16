#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "ui/report/picture.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;
class QVBoxLayout;

namespace tensordyno {

class RunChooser;

/// The runs that are ticked in a list, side by side: which is faster, what else differs, and a chart.
class ComparePage : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(ComparePage)

public:
    explicit ComparePage(History& history);

    /// Ticks these runs. One alone is joined by the newest other run of the same tests, or else by a published one.
    void compare(std::vector<std::string> runIds);

    /// Reads the list again, and keeps the ticks.
    void reload();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeControls();
    void readList();
    void loadTickedRuns();
    void lineUp();
    void offerCharts();
    void draw();
    void showStandings();

    History& history_;
    Subject subject_;  ///< has no runs while too few or too many are ticked
    RunComparison comparison_;
    RunChooser* chooser_;
    QComboBox* kind_;
    QComboBox* scale_;
    QCheckBox* acrossPrecisions_;
    QCheckBox* acrossBatches_;
    QWidget* controls_ = nullptr;
    QPushButton* export_;
    QVBoxLayout* standings_ = nullptr;
    QLabel* hint_;
    ChartView* chart_;
};

}  // namespace tensordyno
