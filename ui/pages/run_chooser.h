#pragma once

#include <QWidget>

#include <string>
#include <vector>

#include "db/run_summary.h"

class QListView;

namespace tensordyno {

class HistoryModel;

/// A searchable list of runs to tick. Ticks stay while the search hides their runs.
class RunChooser : public QWidget {
    Q_OBJECT

public:
    RunChooser();

    /// Neither signals a change. Ticks of runs that are not in the list are dropped.
    void setRuns(std::vector<RunSummary> runs);
    void setTicked(std::vector<std::string> ids);

    [[nodiscard]] const std::vector<RunSummary>& runs() const;

    /// In the order that they were ticked.
    [[nodiscard]] const std::vector<std::string>& ticked() const { return ticked_; }

signals:
    void changed();

private:
    void showTicks();

    HistoryModel* model_;
    QListView* list_;
    std::vector<std::string> ticked_;
    bool isShowingTicks_ = false;
};

}  // namespace tensordyno
