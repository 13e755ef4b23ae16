#pragma once

#include <QWidget>

#include "engine/planning/selection.h"

class QAbstractButton;
class QButtonGroup;
class QGridLayout;
class QPushButton;
class QSettings;

namespace tensordyno {

/// A card for each suite, whose tests can be unticked, and one under which single models are ticked.
class TestPicker : public QWidget {
    Q_OBJECT

public:
    /// `usualSuite` is ticked unless the user has chosen before.
    TestPicker(const Catalog& catalog, std::string_view usualSuite, QSettings& settings);

    /// Only the work is filled in. Throws a UsageError that says what is left to tick.
    [[nodiscard]] TestSelection selection() const;

    /// Gives it a box if it has none.
    void pickOnly(const ModelInfo& model);

signals:
    void changed();
    void modelWanted();

private:
    QWidget* makeModelBoxes(const Catalog& catalog);
    QAbstractButton* makeBoxOf(const ModelInfo& model);
    void showTestsOfSuite();
    void restore(QButtonGroup* group, const QString& key, const QStringList& byDefault);

    Catalog catalog_;
    QSettings& settings_;
    // Each button's object name is the name of what it stands for.
    QButtonGroup* suites_;
    QButtonGroup* models_;
    QButtonGroup* modes_;
    QButtonGroup* tests_;  ///< of the chosen suite
    QPushButton* testsToggle_;
    QGridLayout* testGrid_;
    QGridLayout* modelGrid_;
};

}  // namespace tensordyno
