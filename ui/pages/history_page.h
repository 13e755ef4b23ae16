#pragma once

#include <QStackedWidget>

#include <string>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

class History;
class ResultView;
class RunList;

/// The list of all runs, or one of them opened, or its trend.
class HistoryPage : public QStackedWidget {
    Q_OBJECT

public:
    explicit HistoryPage(History& history);

    [[nodiscard]] RunList& list() const { return *list_; }
    [[nodiscard]] ResultView& opened() const { return *opened_; }
    void showList();

signals:
    void compareRequested(const std::vector<std::string>& runIds);

private:
    RunList* list_;
    ResultView* opened_;
};

}  // namespace tensordyno
