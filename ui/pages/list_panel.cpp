#include "ui/pages/list_panel.h"

#include <QFile>

#include "db/test_lists.h"
#include "engine/analysis/text/wording.h"
#include "ui/report/saving.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

ListPanel::ListPanel(QString historyPath, const Catalog& catalog, std::function<std::vector<Test>()> planned)
    : historyPath_(std::move(historyPath)), catalog_(catalog), planned_(std::move(planned)) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(20);
    add_ = addLink(tr("A&dd these tests to a list…"), &ListPanel::askWhereToAdd);
    addLink(tr("Re&move tests…"), &ListPanel::askWhichToKeep);
    addLink(tr("Save a &copy…"), &ListPanel::askWhereToCopy);
    addLink(tr("&Delete the list…"), &ListPanel::askToDelete);
    row->addStretch();
}

QPushButton* ListPanel::addLink(const QString& title, void (ListPanel::*action)()) {
    QPushButton* link = makeButton(title, "link");
    layout()->addWidget(link);
    connect(link, &QPushButton::clicked, this, [this, action] { reportingErrors(this, [&] { (this->*action)(); }); });
    return link;
}

void ListPanel::setList(const QString& path) {
    list_ = path.isEmpty() ? TestList() : readTestList(path);
    path_ = path;
    for (QPushButton* link : findChildren<QPushButton*>(Qt::FindDirectChildrenOnly))
        link->setVisible((link == add_) == path.isEmpty());
}

std::vector<Test> ListPanel::tests() const { return testsOfList(list_, catalog_); }

void ListPanel::askWhereToAdd() {
    QStringList known;
    for (const QString& path : keptTestLists(historyPath_)) known.append(titleOfKeptList(path));
    askForName(this, tr("Add to a list"),
               tr("Each test keeps its batch, size and precision. Choose a list, or name a new one:"), known,
               [this, tests = planned_()](const std::string& title) {
                   const QString path = addToKeptList(historyPath_, title, tests);
                   announce(this, tr("Added to “%1”, which is under All choices").arg(toQString(title)));
                   emit listChanged(path);
               });
}

void ListPanel::askWhichToKeep() {
    const std::vector<Test> all = tests();
    QStringList names;
    for (const Test& test : all) {
        const Result work = blankResult(test, "");
        names.append(toQString(dotted({workTitle({.models = catalog_.models}, work), workDetails(work)})));
    }
    askForTicks(this, tr("Tests to keep"), names, std::vector(all.size(), true),
                [this, all](const std::vector<bool>& ticks) {
                    TestList shorter{list_.title, list_.summary};
                    for (std::size_t index = 0; index < all.size(); ++index) {
                        if (ticks[index]) addTests(shorter, {all[index]});
                    }
                    writeTestList(path_, shorter);
                    emit listChanged(path_);
                });
}

void ListPanel::askWhereToCopy() {
    askWhereToSave(this, "list", "json", [window = window(), text = testListText(list_)](const QString& path) {
        saveFile(window, path, text);
    });
}

void ListPanel::askToDelete() {
    askWhether(this, tr("Delete the list “%1”? Its runs stay.").arg(toQString(list_.title)), tr("Delete"), [this] {
        if (!QFile::remove(path_)) throw UsageError(tr("'%1' cannot be deleted").arg(path_).toStdString());
        emit listChanged("");
    });
}

}  // namespace tensordyno
