#include "ui/pages/compare_bar.h"

#include <QMenu>

#include "engine/analysis/chosen_comparison.h"
#include "engine/core/text.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

CompareBar::CompareBar(Subject& subject, const RunComparison& comparison)
    : subject_(subject), choices_(subject.choices), comparison_(comparison), tests_(makeButton(tr("&Tests…"), "link")) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(6);
    for (const Chart& chart : chartsIn(amongRankings)) {
        QPushButton* tab = tabs_.emplace_back(makeButton(chart.title(), "view"));
        tab->setObjectName(toQString(chart.name));
        tab->setCheckable(true);
        row->addWidget(tab);
        connect(tab, &QPushButton::clicked, this, [this, name = chart.name] {
            choices_.chart = name;
            emit changed();
        });
    }
    more_ = addMenuButton(tr("&More"), "view", [this](QMenu& menu) { offerCharts(menu); });
    more_->setCheckable(true);
    row->addStretch();
    addMenuButton(tr("&Baseline"), "link",
                  [this](QMenu& menu) { offerContenders(menu, tr("Automatic"), choices_.baseline); });
    addMenuButton(tr("&Highlight"), "link",
                  [this](QMenu& menu) { offerContenders(menu, tr("None"), choices_.highlight); });
    row->addWidget(tests_);
    tests_->setAccessibleName(tr("Tests"));
    addMenuButton(tr("&Options"), "link", [this](QMenu& menu) { offerOptions(menu); });
    connect(tests_, &QPushButton::clicked, this, &CompareBar::askForTests);
}

void CompareBar::showChoices() {
    setEnabled(!subject_.runs.empty());
    const Chart& chart = subject_.runs.empty() ? chartNamed("overall") : chartOf(subject_, comparison_);
    for (QPushButton* tab : tabs_) tab->setChecked(tab->objectName() == toQString(chart.name));
    more_->setChecked(!chart.isRanking());
    tests_->setText(choices_.hiddenRows.empty() ? tr("&Tests…") : tr("&Tests: %1…").arg(comparison_.rows.size()));
}

QPushButton* CompareBar::addMenuButton(const QString& title, const char* role,
                                       const std::function<void(QMenu&)>& fill) {
    QPushButton* button = makeMenuButton(title, role, fill);
    layout()->addWidget(button);
    return button;
}

void CompareBar::addChoice(QMenu& menu, const QString& title, bool isChosen, const std::function<void()>& choose) {
    QAction* action = menu.addAction(menuText(title), this, [this, choose] {
        choose();
        emit changed();
    });
    action->setCheckable(true);
    action->setChecked(isChosen);
}

void CompareBar::offerCharts(QMenu& menu) {
    for (const Chart& chart : chartsIn(inCompare)) {
        if (chart.draw({subject_.runs, comparison_}).empty()) continue;
        addChoice(menu, chart.title(), chartOf(subject_, comparison_).name == chart.name,
                  [this, name = chart.name] { choices_.chart = name; });
    }
}

void CompareBar::offerContenders(QMenu& menu, const QString& none, std::string& key) {
    addChoice(menu, none, !contenderWithKey(comparison_, key), [&key] { key.clear(); });
    for (const Contender& contender : comparison_.contenders)
        addChoice(menu, toQString(contender.shortName), contender.key() == key,
                  [&key, own = contender.key()] { key = own; });
}

void CompareBar::offerOptions(QMenu& menu) {
    const auto lookAcross = [this](Across across) {
        return [this, across] {
            choices_.across = acrossText(across);
            choices_.hiddenRows.clear();  // they are other rows now
        };
    };
    const auto [precisions, batches, models] = comparison_.across;
    addChoice(menu, tr("Merge the runs of each card"), choices_.mergesRuns,
              [this] { choices_.mergesRuns = !choices_.mergesRuns; });
    addChoice(menu, tr("Across precisions: a bar for each"), precisions, lookAcross({!precisions, batches, models}));
    addChoice(menu, tr("Across batches: each card's fastest"), batches, lookAcross({precisions, !batches, models}));
    addChoice(menu, tr("Across models: a bar for each"), models, lookAcross({precisions, batches, !models}));
}

void CompareBar::askForTests() {
    QStringList names;
    std::vector<std::string> keys;
    std::vector<bool> ticks;
    for (const ComparedWork& row : compareAllRows(subject_.runs, choices_).rows) {
        names.append(toQString(dotted({row.title, row.details})));
        keys.push_back(row.key);
        ticks.push_back(std::ranges::count(choices_.hiddenRows, row.key) == 0);
    }
    askForTicks(this, tr("Tests to compare"), names, ticks, [this, keys](const std::vector<bool>& shown) {
        choices_.hiddenRows.clear();
        for (std::size_t row = 0; row < keys.size(); ++row) {
            if (!shown[row]) choices_.hiddenRows.push_back(keys[row]);
        }
        emit changed();
    });
}

}  // namespace tensordyno
