#pragma once

#include <QWidget>

#include "engine/core/run.h"

class QComboBox;

namespace tensordyno {

class ChartView;
class History;

/// How the speed of a run's devices has changed over all their runs, one test at a time.
class TrendView : public QWidget {
    Q_OBJECT

public:
    explicit TrendView(History& history);

    /// Throws a UsageError if the run has no speed of Tensordyno's.
    void setRun(RunRecord run);

signals:
    void backRequested();

private:
    void draw();
    [[nodiscard]] const Result& chosenWork() const;

    History& history_;
    RunRecord run_;
    std::vector<Result> works_;
    QComboBox* choice_;
    ChartView* chart_;
};

}  // namespace tensordyno
