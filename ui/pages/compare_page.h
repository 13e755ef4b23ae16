#pragma once

#include <QWidget>

#include "ui/models/cards_model.h"
#include "ui/report/picture.h"

class QMenu;
class QPushButton;
class QTableView;
class QVBoxLayout;

namespace tensordyno {

class CompareBar;
class RunChooser;

/// The runs that are ticked in a list, as a chart and a table of their cards.
class ComparePage : public QWidget {
    Q_OBJECT

public:
    explicit ComparePage(History& history);

    /// Starts a comparison of these runs. One alone is joined by others of the same tests.
    void compare(std::vector<std::string> runIds);

    /// Reads the list again, and keeps the ticks.
    void reload();

signals:
    /// Its tests are wanted on whatever card is fitted now.
    void runRequested(const tensordyno::RunRecord& likeThis);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void addHeader(QVBoxLayout* page);
    void setUpTable();
    void readList();
    void open(ComparisonChoices choices);
    void loadTickedRuns();
    void lineUp();
    [[nodiscard]] QString hint() const;
    void addWhatWouldRank();
    void addMissingRuns();
    void addCaveats();
    void edit(const Contender& contender, CardsModel::Field field, const QString& text);
    void offerSaved(QMenu& menu);
    void save(const std::string& name);
    void showName();

    History& history_;
    Subject subject_;  ///< has no runs while none or too many are ticked
    RunComparison comparison_;
    ComparisonChoices saved_;     ///< as it was last opened or saved
    bool followsHistory_ = true;  ///< it shows the newest run of each card, until the user chooses anything
    RunChooser* chooser_;
    CompareBar* bar_;
    QPushButton* name_;
    QPushButton* choose_;
    QPushButton* export_;
    ChartView* chart_;
    QVBoxLayout* remarks_;
    CardsModel* cards_;
    QTableView* table_;
};

}  // namespace tensordyno
