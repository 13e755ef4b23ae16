#pragma once

#include <QWidget>

#include <functional>

#include "db/run_summary.h"

class QBoxLayout;
class QLabel;
class QPushButton;
class QTableView;

namespace tensordyno {

class FilterBar;
class History;
class HistoryModel;

/// Every run, and all that can be done with them.
class RunList : public QWidget {
    Q_OBJECT

public:
    explicit RunList(History& history);

    /// Reads the list again, and keeps the selection.
    void reload();

    // Both return at once.
    void askForFilesToImport();
    void importFiles(const QStringList& paths);

signals:
    void openRequested(const tensordyno::RunRecord& run);
    void trendRequested(const tensordyno::RunRecord& run);
    void runAgainRequested(const tensordyno::RunRecord& run);
    void runOnFittedCardRequested(const tensordyno::RunRecord& run);
    void resumeRequested(const tensordyno::RunRecord& run);
    void compareRequested(const std::vector<std::string>& runIds);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// `only` is null unless just one run is selected.
    using Condition = std::function<bool(std::size_t selected, const RunSummary* only)>;

    void setUpTable();
    void addCommands(QBoxLayout* row);
    QPushButton* addCommand(QBoxLayout* row, const QString& title, Condition isPossible,
                            const std::function<void()>& action);
    [[nodiscard]] std::vector<std::string> selectedIds() const;
    [[nodiscard]] RunRecord selectedRun() const;
    void select(const std::vector<std::string>& ids);
    void keepingSelection(const std::function<void()>& change);
    void updateCommands();
    void showMessage(const QString& text);
    void editSelected();
    void deleteSelected();
    void undoDeletion();

    History& history_;
    HistoryModel* model_;
    QTableView* table_;
    FilterBar* filters_;
    QLabel* emptyNote_;
    QLabel* message_;
    QPushButton* undo_;
    std::vector<std::pair<QPushButton*, Condition>> commands_;
    std::vector<std::vector<std::string>> deletions_;  ///< that can be undone, the last first
};

}  // namespace tensordyno
