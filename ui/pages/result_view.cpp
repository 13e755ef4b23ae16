#include "ui/pages/result_view.h"

#include <fmt/core.h>

#include <QComboBox>
#include <QHeaderView>
#include <QScrollArea>
#include <QTableView>

#include <algorithm>

#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/suite.h"
#include "ui/models/history_model.h"
#include "ui/models/results_model.h"
#include "ui/models/texts_model.h"
#include "ui/pages/profile_section.h"
#include "ui/report/export_button.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr std::size_t figuresPerRow = 2;

struct Figure {
    QString title;
    QString number;
    QString unit;
    QStringList captions;
};

QStringList remarkLines(const Score& score) {
    QStringList lines;
    for (const std::string& remark : remarksOn(score)) lines.append(toQString(remark));
    return lines;
}

/// The total, or else the half that there is.
Figure figureOf(const Score& score) {
    const ScoreFigures& figures = score.figures;
    std::string title = fmt::format("{}, {}", scoreTitle(score), nameOf(score.precision));
    if (!figures.total) title += fmt::format(": {} half", nameOf(figures.inference ? Mode::inference : Mode::training));
    const auto figure = figures.total ? figures.total : figures.inference ? figures.inference : figures.training;
    return {toQString(title), toQString(scoreFigure(score, figure)), toQString(scoreUnit(score)),
            QStringList{toQString(scoreHalves(score)), toQString(scoreConditions(score))} + remarkLines(score)};
}

/// Its scores, or else its headline speeds.
std::vector<Figure> figuresOf(const RunComparison& comparison, std::size_t contender) {
    std::vector<Figure> figures;
    for (const Score& score : comparison.contenders[contender].scores) {
        if (score.hasFigures()) figures.push_back(figureOf(score));
    }
    if (!figures.empty()) return figures;
    for (const ComparedWork* work : headlinesOf(comparison, contender)) {
        // People know a picture's time, and not its inverse.
        const Spread* ofPicture = work->cells[contender].valueOf(metricNamed(secondsPerImageMetric));
        figures.push_back(
            {toQString(work->title),
             toQString(formatFigure((ofPicture != nullptr ? *ofPicture : work->cells[contender].speed.value()).median)),
             ofPicture != nullptr ? ResultView::tr("seconds a picture") : toQString(work->unit),
             {toQString(work->details + bracketed(marksOf(work->cells[contender])))}});
    }
    return figures;
}

/// What the scores mean, and why any is absent.
QStringList notesOnScores(const RunComparison& comparison) {
    QStringList notes;
    for (const Contender& contender : comparison.contenders) {
        const std::string whose = comparison.contenders.size() > 1 ? contender.device.id + ", " : "";
        for (const Score& score : contender.scores) {
            notes.append(score.hasFigures() ? toQString(scoreMeaning(score))
                                            : toQString(fmt::format("{}{}: ", whose, nameOf(score.precision))) +
                                                  remarkLines(score).join(' '));
        }
    }
    notes.removeDuplicates();
    return notes;
}

}  // namespace

ResultView::ResultView() : subtitle_(makeLabel("", "muted")) {
    QVBoxLayout* page = makePageLayout(this);
    header_ = addPageHeader(page, makeLabel(tr("Results"), "title"), subtitle_);
    QPushButton* compare = makeButton(tr("&Compare"));
    header_->addWidget(compare);
    header_->addWidget(new ExportButton([this] { return ExportButton::loaded({.runs = {run_}}); }));
    body_ = addScrollArea(page);
    connect(compare, &QPushButton::clicked, this, [this] { emit compareRequested(run_.info.id); });
}

void ResultView::addButton(QPushButton* button) { header_->addWidget(button); }

void ResultView::setRun(RunRecord run, const QString& error) {
    run_ = std::move(run);
    QStringList facts{toQString(run_.info.label), toQString(workloadTitle(run_.info)),
                      localTimeText(run_.info.started)};
    facts.removeAll("");
    subtitle_->setText(facts.join(" · "));

    findChild<QScrollArea*>()->ensureVisible(0, 0);
    clearLayout(body_);
    const RunComparison comparison = compareRuns({&run_, 1});
    addOutcome(error);
    addVerdicts(comparison);
    addRemarks(true);
    const bool ranksSpeeds = !isAllAboutHealth(run_);
    if (ranksSpeeds && std::ranges::count(run_.results, Status::ok, &Result::status) > 0) {
        addHeadlines(comparison);
        for (const Chart& kind : chartsIn(inResults)) addChart(nullptr, kind, comparison);
    }
    addRemarks(false);
    addTable();
    addTeamTables();
    addProfiles();
    body_->addStretch();
}

void ResultView::addOutcome(const QString& error) {
    const QString outcome = toQString(outcomeOf(run_));
    body_->addWidget(succeeded(run_) && !run_.info.origin && !run_.info.imported
                         ? makeLabel("✓ " + outcome, "good")
                         : makeLabel("⚠ " + outcome, "warning"));
    if (!error.isEmpty()) body_->addWidget(makeLabel("✕ " + error, "bad"));
    if (!run_.info.notes.empty()) body_->addWidget(makeLabel(tr("Notes: %1").arg(toQString(run_.info.notes))));
}

void ResultView::addChart(QVBoxLayout* panel, const Chart& kind, const RunComparison& comparison) {
    std::vector<Drawing> drawings = kind.draw({{&run_, 1}, comparison});
    if (drawings.empty()) return;
    auto* chart = new ChartView(tr("Chart: %1").arg(kind.title()));
    (panel != nullptr ? panel : addPanel(body_))->addWidget(chart);
    chart->setDrawings(std::move(drawings));
    offerAsPicture(chart, [this, kind] { return posterOf({.runs = {run_}, .chart = kind}); });
}

void ResultView::addVerdicts(const RunComparison& comparison) {
    std::vector<DeviceVerdict> verdicts = verdictsOf(run_);
    if (verdicts.empty()) return;
    if (verdicts.back().suite == acceptanceSuite) std::ranges::rotate(verdicts, verdicts.end() - 1);  // it leads
    QVBoxLayout* panel = addPanel(body_);
    panel->addWidget(makeLabel(tr("Verdict"), "heading"));
    for (const DeviceVerdict& verdict : verdicts) {
        const auto contender = std::ranges::find(comparison.contenders, verdict.device,
                                                 [](const Contender& each) { return each.device.id; });
        const char* role = verdict.passes.value_or(false) ? "good" : "bad";
        const std::string name = contender == comparison.contenders.end() ? "On " + verdict.device : contender->name;
        panel->addWidget(makeLabel(toQString(name + ", " + verdictText(verdict)), verdict.passes ? role : "muted"));
    }
    addChart(panel, chartNamed("loss"), comparison);
}

void ResultView::addHeadlines(const RunComparison& comparison) {
    QHBoxLayout* row = nullptr;
    std::size_t count = 0;
    for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender) {
        for (const auto& [title, number, unit, captions] : figuresOf(comparison, contender)) {
            if (count++ % figuresPerRow == 0) body_->addLayout(row = new QHBoxLayout);
            addFigure(row, title, number, unit,
                      QStringList{toQString(comparison.contenders[contender].name)} + captions);
        }
    }
    for (const QString& note : notesOnScores(comparison)) body_->addWidget(makeLabel(note, "muted"));
}

void ResultView::addRemarks(bool failures) {
    std::vector<RunRemark> remarks = remarksOn(run_);
    std::erase_if(remarks, [&](const RunRemark& remark) { return remark.failure != failures; });
    if (remarks.empty()) return;
    QVBoxLayout* panel = addPanel(body_);
    panel->addWidget(makeLabel(failures ? tr("What went wrong") : tr("Worth knowing"), "heading"));
    for (const RunRemark& remark : remarks) {
        panel->addSpacing(2);
        panel->addWidget(makeLabel(toQString(remark.subject), failures ? "bad" : "muted"));
        QLabel* text = makeLabel(toQString(remark.text));
        text->setTextInteractionFlags(Qt::TextSelectableByMouse);
        panel->addWidget(text);
    }
}

void ResultView::addTable() {
    auto* model = new ResultsModel;
    model->setRun(run_);
    QTableView* table = makeTable(model, tr("Results"));
    table->setColumnHidden(ResultsModel::device, run_.info.devices.size() == 1);
    table->setColumnHidden(ResultsModel::energy, std::ranges::none_of(run_.results, [](const Result& result) {
                               return result.measurement.joulesPerItem.has_value();
                           }));
    const bool areMicrobenchmarks = isAllMicrobenchmarks(run_);
    for (const int column : {ResultsModel::kernel, ResultsModel::workspace})
        table->setColumnHidden(column, !areMicrobenchmarks);
    for (const int column : {ResultsModel::compute, ResultsModel::memory})
        table->setColumnHidden(column, areMicrobenchmarks);
    // Where the columns outgrow the page, it is not the status that goes out of sight.
    table->horizontalHeader()->moveSection(ResultsModel::status, ResultsModel::compute);
    body_->addWidget(table);
    fitHeightToRows(table);
}

void ResultView::addTeamTables() {
    const std::vector<TitledTable> tables = teamTablesOf(run_);
    const std::vector<TitledTable> shared = tables.empty() ? tables : teamTablesOf(forSharing(run_));
    for (std::size_t index = 0; index < tables.size(); ++index) {
        const auto& [title, alignment, rows] = tables[index];
        body_->addWidget(makeLabel(toQString(title), "heading"));
        QTableView* table = makeTable(new TextsModel(rows, alignment, shared.at(index).rows), toQString(title));
        table->horizontalHeader()->setStretchLastSection(alignment.back() == 'l');
        body_->addWidget(table);
        fitHeightToRows(table);
    }
}

/// One at a time, since each is several screens long.
void ResultView::addProfiles() {
    const auto isProfiled = [](const Result& result) { return !result.measurement.profile.empty(); };
    if (std::ranges::none_of(run_.results, isProfiled)) return;
    auto* choice = new QComboBox;
    choice->setAccessibleName(tr("Profiled test"));
    choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    for (const Result& result : run_.results) {
        if (!isProfiled(result)) continue;
        choice->addItem(toQString(dotted({workTitle(run_.info, result), workDetails(result), result.device})),
                        static_cast<qulonglong>(&result - run_.results.data()));
    }
    auto* section = new QVBoxLayout;
    body_->addWidget(makeLabel(tr("Profile"), "heading"));
    body_->addWidget(choice);
    body_->addLayout(section);
    const auto showChosen = [this, choice, section] {
        clearLayout(section);
        addProfileSection(section, run_.info, run_.results.at(choice->currentData().toULongLong()));
    };
    connect(choice, &QComboBox::activated, this, showChosen);
    showChosen();
}

}  // namespace tensordyno
