#include "ui/pages/result_view.h"

#include <fmt/core.h>

#include <QComboBox>
#include <QHeaderView>
#include <QScrollArea>
#include <QTableView>

#include <algorithm>

#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/suite.h"
#include "engine/planning/team_device.h"
#include "ui/models/history_model.h"
#include "ui/models/results_model.h"
#include "ui/models/texts_model.h"
#include "ui/pages/checkup_panel.h"
#include "ui/pages/profile_section.h"
#include "ui/report/export_button.h"
#include "ui/report/saving.h"
#include "ui/report/share_button.h"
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

ResultView::ResultView()
    : title_(makeLabel("", "title")),
      subtitle_(makeLabel("", "muted")),
      checkedDevice_(new QComboBox),
      share_(new ShareButton),
      resume_(makeButton("")),
      retry_(makeButton(tr("&Retry failed tests"))) {
    QVBoxLayout* page = makePageLayout(this);
    header_ = addPageHeader(page, title_, subtitle_);
    checkedDevice_->setAccessibleName(tr("Checked device"));
    checkedDevice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    checkedDevice_->setMinimumContentsLength(20);
    header_->addWidget(checkedDevice_);
    header_->addWidget(share_);
    QPushButton* compare = makeButton(tr("&Compare"));
    header_->addWidget(compare);
    header_->addWidget(new ExportButton([this] { return ExportButton::loaded({.runs = {run_}}); }));
    header_->addWidget(resume_);
    header_->addWidget(retry_);
    page_ = addScrollArea(page);
    connect(resume_, &QPushButton::clicked, this, [this] { emit resumeRequested(run_); });
    connect(retry_, &QPushButton::clicked, this, [this] { emit retryRequested(run_); });
    connect(checkedDevice_, &QComboBox::activated, this, &ResultView::fill);
    connect(compare, &QPushButton::clicked, this, [this] { emit compareRequested(run_.info.id); });
}

void ResultView::addButton(QPushButton* button) { header_->addWidget(button); }

void ResultView::setRun(RunRecord run, const QString& error) {
    run_ = std::move(run);
    error_ = error;
    const std::vector<Checkup> checkups = checkupsOf(run_);
    checkedDevice_->clear();
    for (const Checkup& checkup : checkups)
        checkedDevice_->addItem(toQString(dotted({std::string(conditionTitle(checkup.condition)), checkup.title})));
    // One sound card must not hide the fault of another.
    for (const Condition worst : {Condition::attention, Condition::faulty}) {
        if (const auto found = std::ranges::find(checkups, worst, &Checkup::condition); found != checkups.end())
            checkedDevice_->setCurrentIndex(static_cast<int>(found - checkups.begin()));
    }
    checkedDevice_->setVisible(checkups.size() > 1);
    share_->setVisible(!checkups.empty());
    const bool isOurs = error.isEmpty() && !run_.info.origin && run_.info.state != RunState::running;
    resume_->setVisible(isOurs && canResume(run_));
    resume_->setText(run_.info.state == RunState::finished ? tr("Make &up skipped tests") : tr("Res&ume"));
    retry_->setVisible(isOurs && std::ranges::any_of(run_.results, canBeMadeUp));
    fill();
}

void ResultView::fill() {
    findChild<QScrollArea*>()->ensureVisible(0, 0);
    clearLayout(page_);
    if (!error_.isEmpty()) page_->addWidget(makeLabel("✕ " + error_, "bad"));
    if (checkedDevice_->count() > 0) {
        addCheckup(static_cast<std::size_t>(checkedDevice_->currentIndex()));
        body_ = addFold(page_, tr("Every &test, sensors and details"));
    } else {
        title_->setText(tr("Results"));
        subtitle_->setText(toQString(
            dotted({run_.info.label, workloadTitle(run_.info), localTimeText(run_.info.started).toStdString()})));
        body_ = page_;
    }
    addDetails();
}

void ResultView::addCheckup(std::size_t device) {
    const Checkup checkup = checkupsOf(run_).at(device);
    title_->setText(toQString(checkup.title));
    subtitle_->setText(toQString(dotted({run_.info.label, checkup.subtitle})));
    share_->setCheckup(run_, device);
    auto* panel = new CheckupPanel(checkup);
    page_->addWidget(panel, 1);
    connect(panel, &CheckupPanel::measuringRequested, this,
            [this, own = checkup.device](const std::vector<Test>& tests) {
                Job job = *std::ranges::find(run_.info.request.jobs, own.id, &Job::device);
                job.tests = tests;
                emit measuringRequested({.info = {.id = run_.info.id, .devices = {own}, .request = {.jobs = {job}}}});
            });
}

void ResultView::addDetails() {
    const RunComparison comparison = compareRuns({&run_, 1});
    addFindings();
    addOutcome();
    addVerdicts(comparison);
    addRemarks(true);
    const bool ranksSpeeds = !isAllAboutHealth(run_);
    if (ranksSpeeds && std::ranges::count(run_.results, Status::ok, &Result::status) > 0) {
        addHeadlines(comparison);
        for (const Chart& kind : chartsIn(run_.info.request.suite.empty() ? inResults | inOwnResults : inResults))
            addChart(nullptr, kind, comparison);
    }
    addRemarks(false);
    addTable();
    addTeamTables();
    addProfiles();
    body_->addStretch();
}

void ResultView::addFindings() {
    for (const DeviceInfo& device : singleDevicesOf(run_.info)) {
        const Evidence evidence(run_, device.id);
        for (const Finding& finding : isCheckup(run_.info) ? findingsOf(evidence) : hindrancesOf(evidence)) {
            QVBoxLayout* panel = addPanel(body_);
            panel->parentWidget()->setProperty("tone", "warning");
            const std::string whose =
                plainNameOf(device) + (run_.info.devices.size() > 1 ? " (" + device.id + ")" : "");
            panel->addWidget(makeLabel(toQString(fmt::format("⚠ {}: {}", whose, finding.cause)), "warning"));
            panel->addWidget(makeLabel(toQString(finding.advice)));
        }
    }
}

/// Verified arithmetic says nothing of a card's health, so it is never green.
void ResultView::addOutcome() {
    const QString outcome = toQString(outcomeOf(run_));
    const bool isVouchedFor = succeeded(run_) && !run_.info.origin && !run_.info.imported;
    body_->addWidget(isVouchedFor ? makeLabel(outcome, "muted") : makeLabel("⚠ " + outcome, "warning"));
    if (!run_.info.notes.empty()) body_->addWidget(makeLabel(tr("Notes: %1").arg(toQString(run_.info.notes))));
}

void ResultView::addChart(QVBoxLayout* panel, const Chart& kind, const RunComparison& comparison) {
    std::vector<Drawing> drawings = kind.draw({{&run_, 1}, comparison});
    if (drawings.empty()) return;
    auto* chart = new ChartView(tr("Chart: %1").arg(kind.title()));
    (panel != nullptr ? panel : addPanel(body_))->addWidget(chart);
    chart->setDrawings(std::move(drawings));
    offerAsPicture(chart,
                   [this, kind] { return posterOf({.runs = {run_}, .choices = {.chart = std::string(kind.name)}}); });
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
    table->setColumnHidden(ResultsModel::tailTime,
                           !run_.info.request.suite.empty() || std::ranges::none_of(run_.results, hasLatency));
    const bool areMicrobenchmarks = isAllMicrobenchmarks(run_);
    for (const int column : {ResultsModel::kernel, ResultsModel::workspace})
        table->setColumnHidden(column, !areMicrobenchmarks);
    for (const int column : {ResultsModel::compute, ResultsModel::memory})
        table->setColumnHidden(column, areMicrobenchmarks);
    // Where the columns outgrow the page, it is not the status that goes out of sight.
    table->horizontalHeader()->moveSection(ResultsModel::status, ResultsModel::tailTime);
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
