#pragma once

#include <QWidget>

#include "engine/planning/selection.h"

class QButtonGroup;
class QGridLayout;
class QPushButton;
class QSettings;

namespace tensordyno {

/// A suite's tests, which can be unticked; or the single models, to be ticked.
class TestPicker : public QWidget {
    Q_OBJECT

public:
    TestPicker(const Catalog& catalog, QSettings& settings);

    /// It may also be `singleModels`.
    void setSuite(const std::string& suite);

    /// Only the work is filled in. Throws a UsageError that says what is left to tick.
    [[nodiscard]] TestSelection selection() const;

    [[nodiscard]] bool isTicked(const ModelInfo& model) const;

    /// Gives it a box if it has none.
    void pickOnly(const ModelInfo& model);

signals:
    void changed();
    void modelWanted();

private:
    QWidget* makeModelBoxes(const Catalog& catalog);
    void addBoxOf(const ModelInfo& model);
    void showTestsOfSuite();
    void restore(QButtonGroup* group, const QString& key, const QStringList& byDefault);

    Catalog catalog_;
    QSettings& settings_;
    std::string suite_;
    // Each button's object name is the name of what it stands for.
    QButtonGroup* models_;
    QButtonGroup* modes_;
    QButtonGroup* tests_;  ///< of the chosen suite
    QPushButton* testsToggle_;
    QGridLayout* testGrid_;
    QGridLayout* modelGrid_;
    QWidget* modelBoxes_;
};

}  // namespace tensordyno
