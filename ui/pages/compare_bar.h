#pragma once

#include <QWidget>

#include "ui/report/picture.h"

class QMenu;
class QPushButton;

namespace tensordyno {

/// The row that chooses a comparison's chart, baseline, highlight, tests and options.
class CompareBar : public QWidget {
    Q_OBJECT

public:
    /// It changes the subject's choices. Both must outlive it.
    CompareBar(Subject& subject, const RunComparison& comparison);

    void showChoices();

signals:
    void changed();

private:
    QPushButton* addMenuButton(const QString& title, const char* role, const std::function<void(QMenu&)>& fill);
    void addChoice(QMenu& menu, const QString& title, bool isChosen, const std::function<void()>& choose);
    void offerCharts(QMenu& menu);
    void offerContenders(QMenu& menu, const QString& none, std::string& key);
    void offerOptions(QMenu& menu);
    void askForTests();

    Subject& subject_;
    ComparisonChoices& choices_;
    const RunComparison& comparison_;
    std::vector<QPushButton*> tabs_;
    QPushButton* more_ = nullptr;
    QPushButton* tests_;
};

}  // namespace tensordyno
