#pragma once

#include <QWidget>
#include <functional>

#include "engine/planning/test_list.h"

class QPushButton;

namespace tensordyno {

/// Stands where a suite's name does, for a user's list of tests.
inline constexpr std::string_view ownList = "own-list";

/// The kept list that is chosen, and the links that change it. Without one, it adds other tests to a list.
class ListPanel : public QWidget {
    Q_OBJECT

public:
    /// `planned` gives the tests that Start would run. The catalog must outlive the panel.
    ListPanel(QString historyPath, const Catalog& catalog, std::function<std::vector<Test>()> planned);

    /// Empty for none. Throws a UsageError if the file cannot be read.
    void setList(const QString& path);
    [[nodiscard]] const TestList& list() const { return list_; }

    /// Throws a UsageError if an entry is wrong, or its model file has not been read.
    [[nodiscard]] std::vector<Test> tests() const;

signals:
    /// The file of the list that changed; empty if it was deleted.
    void listChanged(const QString& path);

private:
    QPushButton* addLink(const QString& title, void (ListPanel::*action)());
    void askWhereToAdd();
    void askWhichToKeep();
    void askWhereToCopy();
    void askToDelete();

    QString historyPath_;
    const Catalog& catalog_;
    std::function<std::vector<Test>()> planned_;
    QString path_;
    TestList list_;
    QPushButton* add_ = nullptr;
};

}  // namespace tensordyno
