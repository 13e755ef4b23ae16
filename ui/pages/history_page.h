#pragma once

#include <QStackedWidget>

#include <string>
#include <vector>

class QLabel;
class QPushButton;
class QTableView;

namespace tensordyno {

class History;
class HistoryModel;
class ResultView;

/// The list of all runs, or one of them opened.
class HistoryPage : public QStackedWidget {
    Q_OBJECT

public:
    explicit HistoryPage(History& history);

    /// Reads the list again, and keeps the selection.
    void reload();

signals:
    void compareRequested(const std::vector<std::string>& runIds);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeList();
    [[nodiscard]] std::vector<std::string> selectedIds() const;
    void updateButtons();
    void openSelectedRun();

    History& history_;
    HistoryModel* model_;
    QTableView* table_;
    QLabel* emptyNote_;
    QPushButton* open_;
    QPushButton* compare_;
    QPushButton* export_;
    ResultView* opened_;
};

}  // namespace tensordyno
