#include "ui/pages/checkup_panel.h"

#include <QButtonGroup>

#include <QScrollArea>
#include <array>

#include "engine/analysis/text/checkup_text.h"
#include "engine/core/text.h"
#include "ui/charts/ladder_view.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int gap = 10;

QVBoxLayout* addAnswer(QBoxLayout* parent, int stretch = 0) {
    QVBoxLayout* panel = addPanel(parent, stretch);
    panel->setContentsMargins(16, gap, 16, gap);
    panel->setSpacing(3);
    return panel;
}

QHBoxLayout* addRow(QBoxLayout* parent, int stretch = 0) {
    auto* row = new QHBoxLayout;
    row->setSpacing(gap);
    parent->addLayout(row, stretch);
    return row;
}

QPushButton* makeTab(const QString& title) {
    QPushButton* tab = makeButton(title, "tab");
    tab->setCheckable(true);
    return tab;
}

}  // namespace

CheckupPanel::CheckupPanel(Checkup checkup, const Theme* pictureTheme)
    : checkup_(std::move(checkup)), pictureTheme_(pictureTheme) {
    QVBoxLayout* page = makeSectionLayout(this);
    page->setSpacing(gap);
    addHealth(page);
    addSpeeds(page);
    QHBoxLayout* row = addRow(page, 1);
    addLadder(row);
    auto* column = new QVBoxLayout;
    row->addLayout(column, 2);
    addRating(column);
    addOutlooks(column);
}

void CheckupPanel::addHealth(QBoxLayout* page) {
    constexpr std::array signs{"✓", "⚠", "✕", "○"};
    constexpr std::array tones{"good", "warning", "bad", "muted"};
    const auto condition = static_cast<std::size_t>(checkup_.condition);
    QVBoxLayout* panel = addAnswer(page);
    panel->parentWidget()->setProperty("tone", tones.at(condition));
    QHBoxLayout* row = addRow(panel);
    auto* words = new QVBoxLayout;
    row->addLayout(words, 1);
    words->setSpacing(3);
    const QString lead = checkup_.condition == Condition::faulty ? tr("Faulty: ") : "";
    QLabel* headline = makeLabel(QString(signs.at(condition)) + " " + lead + toQString(checkup_.headline), "verdict");
    headline->setProperty("tone", tones.at(condition));
    headline->setAccessibleName(toQString(conditionTitle(checkup_.condition)) + ": " + toQString(checkup_.headline));
    words->addWidget(headline);
    words->addWidget(makeLabel(toQString(checkup_.advice)));
    for (std::size_t index = 1; index < checkup_.findings.size(); ++index)
        words->addWidget(makeLabel("⚠ " + toQString(checkup_.findings[index].text()), "caveat"));

    QStringList passed;
    for (const std::string& check : checkup_.passed) passed.append("✓ " + toQString(check));
    row->addWidget(makeOneLineLabel(passed.join('\n'), "muted"));
}

void CheckupPanel::addSpeeds(QBoxLayout* page) {
    QHBoxLayout* row = addRow(page);
    for (const PurposeSpeed& speed : checkup_.speeds) {
        QVBoxLayout* panel = addAnswer(row, 1);
        panel->setSpacing(0);
        panel->parentWidget()->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        panel->addWidget(makeLabel(toQString(speed.purpose), "heading"));
        QHBoxLayout* figure = addRow(panel);
        figure->setSpacing(6);
        figure->addWidget(makeOneLineLabel(speed.number.empty() ? "–" : toQString(speed.number), "speed"));
        figure->addWidget(makeLabel(toQString(speed.unit)), 1);
        panel->addWidget(makeLabel(toQString(speed.work), "muted"));
        if (!speed.marks.empty()) panel->addWidget(makeLabel(toQString(listed(speed.marks)), "caveat"));
        panel->addStretch();
    }
}

void CheckupPanel::addLadder(QBoxLayout* row) {
    QVBoxLayout* panel = addAnswer(row, 3);
    QHBoxLayout* header = addRow(panel);
    header->setSpacing(4);
    header->addWidget(makeOneLineLabel(tr("How does it rank?"), "heading"), 1);
    QLabel* caption = makeLabel("", "muted");
    auto* view = new LadderView(pictureTheme_);
    panel->addWidget(caption);
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidget(view);
    area->setMinimumHeight(view->heightOfFewest());
    area->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    for (QWidget* part : {area->viewport(), static_cast<QWidget*>(view)}) part->setAutoFillBackground(false);
    panel->addWidget(area, 1);

    QPushButton* chat = makeTab(tr("Chat"));
    QPushButton* training = makeTab(tr("Training"));
    QPushButton* all = makeTab(tr("All cards"));
    auto* purposes = new QButtonGroup(this);
    purposes->addButton(chat);
    purposes->addButton(training);
    const bool ranksOnlyTraining = checkup_.chatLadder.rungs.size() < 2 && checkup_.trainingLadder.rungs.size() > 1;
    (ranksOnlyTraining ? training : chat)->setChecked(true);
    const auto showChosen = [=, this] {
        const Ladder& ladder = chat->isChecked() ? checkup_.chatLadder : checkup_.trainingLadder;
        caption->setText(toQString(ladderCaption(ladder)));
        view->setLadder(ladder, all->isChecked());
        view->resize(view->width(), std::max(view->minimumHeight(), area->viewport()->height()));
        area->ensureVisible(0, view->middleOfOwnRung(), 0, area->height() / 2);
    };
    for (QPushButton* tab : {chat, training, all}) {
        if (tab == all) header->addSpacing(gap);
        header->addWidget(tab);
        if (pictureTheme_ != nullptr) tab->hide();
        connect(tab, &QPushButton::clicked, this, showChosen);
    }
    showChosen();
}

void CheckupPanel::addRating(QBoxLayout* column) {
    QVBoxLayout* panel = addAnswer(column);
    panel->addWidget(makeLabel(tr("Is it as fast as it should be?"), "heading"));
    panel->addWidget(makeLabel(toQString(checkup_.ratingText)));
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(gap);
    grid->setColumnStretch(1, 1);
    panel->addLayout(grid);
    for (const auto& peak : {checkup_.arithmetic, checkup_.bandwidth}) {
        if (!peak) continue;
        const int row = grid->rowCount();
        grid->addWidget(makeOneLineLabel(toQString(peak->title), "muted"), row, 0);
        if (peak->nominal) grid->addWidget(new ShareMeter(*peak, pictureTheme_), row, 1);
        grid->addWidget(makeOneLineLabel(toQString(peakText(*peak)), peak->isLow() ? "caveat" : ""), row, 2,
                        Qt::AlignRight);
    }
}

void CheckupPanel::addOutlooks(QBoxLayout* column) {
    QVBoxLayout* panel = addAnswer(column, 1);
    QHBoxLayout* header = addRow(panel);
    header->addWidget(makeOneLineLabel(tr("What can it run?"), "heading"), 1);
    std::vector<Test> unmeasured;
    for (const Outlook& outlook : checkup_.outlooks) {
        const bool fits = outlook.model.fit.fits;
        QHBoxLayout* row = addRow(panel, 1);
        row->addWidget(makeOneLineLabel(fits ? "✓" : "✕", fits ? "good" : "muted"));
        row->addWidget(makeOneLineLabel(toQString(outlook.model.title), fits ? "" : "muted"));
        QLabel* speed = makeLabel(toQString(outlook.text()), fits ? "" : "muted");
        speed->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        row->addWidget(speed, 1);
        if (fits && (outlook.isEstimated || !outlook.throughput)) unmeasured.push_back(outlook.model.test);
    }
    const std::string note = estimatesNote(checkup_);
    if (checkup_.outlooks.empty()) panel->addWidget(makeLabel(tr("The device did not say what fits."), "muted"), 1);
    if (!note.empty()) panel->addWidget(makeLabel(toQString(note), "muted"));
    if (unmeasured.empty() || pictureTheme_ != nullptr) return;
    QPushButton* measure = makeButton(tr("&Measure them"), "tab");
    header->addWidget(measure);
    connect(measure, &QPushButton::clicked, this, [this, unmeasured] { emit measuringRequested(unmeasured); });
}

}  // namespace tensordyno
