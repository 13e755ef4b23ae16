#include "ui/pages/compare_page.h"

#include <QCheckBox>
#include <QComboBox>

#include <algorithm>

#include "db/exchange/published.h"
#include "db/history.h"
#include "engine/analysis/judgement.h"
#include "engine/analysis/text/score_wording.h"
#include "ui/pages/run_chooser.h"
#include "ui/report/export_button.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostRuns = 16;

const char* roleOf(const std::optional<Judgement>& judgement) {
    if (!judgement || judgement->standing == Standing::inconclusive) return "muted";
    if (judgement->standing == Standing::same) return "";
    return judgement->standing == Standing::faster ? "good" : "warning";
}

}  // namespace

ComparePage::ComparePage(History& history)
    : history_(history),
      chooser_(new RunChooser),
      kind_(new QComboBox),
      scale_(new QComboBox),
      acrossPrecisions_(new QCheckBox(tr("Across &precisions"))),
      acrossBatches_(new QCheckBox(tr("Across &batches"))),
      export_(new ExportButton([this] { return ExportButton::loaded(subject_); })),
      hint_(makeLabel("", "muted")),
      chart_(new ChartView(tr("Chart of the comparison"))) {
    QVBoxLayout* page = makePageLayout(this);
    addPageHeader(page, makeLabel(tr("Compare"), "title"),
                  makeLabel(tr("Tick runs to see which is faster, allowing for noise."), "muted"))
        ->addWidget(export_);
    auto* columns = new QHBoxLayout;
    auto* right = new QVBoxLayout;
    right->setSpacing(8);
    page->addLayout(columns, 1);
    columns->addWidget(chooser_);
    columns->addLayout(right, 1);
    controls_ = makeControls();
    right->addWidget(controls_);
    QVBoxLayout* panel = addPanel(addScrollArea(right), 1);
    standings_ = new QVBoxLayout;
    standings_->setSpacing(2);
    hint_->setAlignment(Qt::AlignCenter);
    panel->addLayout(standings_);
    panel->addWidget(chart_);
    panel->addWidget(hint_, 1);

    offerAsPicture(chart_, [this] { return posterOf(subject_); });
    connect(chooser_, &RunChooser::changed, this, &ComparePage::loadTickedRuns);
}

QWidget* ComparePage::makeControls() {
    auto* controls = new QWidget;
    auto* row = new QHBoxLayout;
    makeSectionLayout(controls)->addLayout(row);
    kind_->setAccessibleName(tr("Chart"));
    kind_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    scale_->setAccessibleName(tr("Scale of the bars"));
    scale_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    acrossPrecisions_->setToolTip(tr("Each precision of a device gets a bar of its own in one row."));
    acrossBatches_->setToolTip(tr("Each device's fastest batch counts."));
    row->addWidget(kind_);
    row->addWidget(scale_, 1);
    for (const QComboBox* box : {kind_, scale_}) connect(box, &QComboBox::activated, this, &ComparePage::draw);
    for (QCheckBox* box : {acrossPrecisions_, acrossBatches_}) {
        row->addWidget(box);
        connect(box, &QCheckBox::clicked, this, [this] {
            subject_.across = {.precisions = acrossPrecisions_->isChecked(), .batches = acrossBatches_->isChecked()};
            lineUp();
        });
    }
    return controls;
}

void ComparePage::showEvent(QShowEvent* /*event*/) { reload(); }

void ComparePage::readList() {
    reportingErrors(this, [this] {
        std::vector<RunSummary> runs = history_.list();
        for (const RunRecord& run : publishedRuns()) runs.push_back(summaryOf(run));
        chooser_->setRuns(std::move(runs));
    });
}

void ComparePage::reload() {
    readList();
    subject_.runs.clear();  // they may have been relabelled or resumed
    loadTickedRuns();
}

void ComparePage::compare(std::vector<std::string> runIds) {
    readList();
    const std::vector<RunSummary>& runs = chooser_->runs();
    const auto only = runIds.size() == 1 ? std::ranges::find(runs, runIds.front(), &RunSummary::id) : runs.end();
    if (only != runs.end()) {
        const auto peer = std::ranges::find_if(runs, [&](const RunSummary& run) {
            return run.id != only->id && run.workload == only->workload && (run.verified > 0 || !run.software.empty());
        });
        if (peer != runs.end()) runIds.insert(runIds.begin(), peer->id);
    }
    chooser_->setTicked(std::move(runIds));
    subject_.across.reset();
    if (isVisible()) loadTickedRuns();
}

void ComparePage::loadTickedRuns() {
    const std::vector<std::string>& ids = chooser_->ticked();
    std::vector<RunRecord> loaded = std::exchange(subject_.runs, {});
    if (ids.empty()) subject_.across.reset();
    reportingErrors(this, [&] {
        for (const std::string& id : ids.size() <= mostRuns ? ids : std::vector<std::string>()) {
            const auto known = std::ranges::find(loaded, id, [](const RunRecord& run) { return run.info.id; });
            subject_.runs.push_back(known == loaded.end() ? history_.load(id) : std::move(*known));
        }
    });
    lineUp();
}

void ComparePage::lineUp() {
    comparison_ = comparisonOf(subject_);
    const std::vector<Contender>& contenders = comparison_.contenders;
    acrossPrecisions_->setChecked(comparison_.across.precisions);
    acrossBatches_->setChecked(comparison_.across.batches);
    const QString scale = scale_->currentText();
    scale_->clear();
    scale_->addItem(tr("Absolute"));
    for (const Contender& contender : contenders) scale_->addItem(tr("Relative to %1").arg(toQString(contender.name)));
    scale_->setCurrentText(scale);
    scale_->setEnabled(contenders.size() > 1);
    controls_->setEnabled(!subject_.runs.empty());
    export_->setEnabled(!subject_.runs.empty());

    hint_->setText(contenders.size() > 1 ? "" : tr("Tick two or more runs in the list."));
    if (chooser_->ticked().size() > mostRuns) hint_->setText(tr("Tick at most %1 runs.").arg(mostRuns));
    if (chooser_->ticked().empty() && chooser_->runs().size() == publishedRuns().size())
        hint_->setText(
            tr("No runs of yours yet: press Start on the Benchmark page.\nThe list has published results to compare "
               "them with."));
    offerCharts();
    draw();
}

void ComparePage::offerCharts() {
    const QVariant chosen = kind_->currentData();
    const Chart& usual = usualChartOf(subject_.runs);
    kind_->clear();
    kind_->addItem(usual.title(), toQString(usual.name));
    for (const Chart& chart : chartsIn(inCompare)) {
        if (usual.name == "speed" && chart.name != usual.name && !chart.draw({subject_.runs, comparison_}).empty())
            kind_->addItem(chart.title(), toQString(chart.name));
    }
    kind_->setCurrentIndex(std::max(0, kind_->findData(chosen)));
}

void ComparePage::draw() {
    const Chart& chart = subject_.chart.emplace(chartNamed(kind_->currentData().toString().toStdString()));
    subject_.baseline =
        scale_->currentIndex() > 0 ? std::optional<std::size_t>(scale_->currentIndex() - 1) : std::nullopt;
    clearLayout(standings_);
    if (chart.name == "speed") showStandings();
    if (chart.name == "speed" || chart.name == "score") {
        for (const Poster::Caption& meaning : meaningsOf(comparison_))
            standings_->addWidget(makeLabel(meaning.text, "muted"));
    }
    for (const std::string& caveat : comparison_.caveats)
        standings_->addWidget(makeLabel("⚠ " + toQString(caveat), "caveat"));
    standings_->addSpacing(8);
    chart_->setDrawings(chart.draw({subject_.runs, comparison_, subject_.baseline}));
}

void ComparePage::showStandings() {
    const std::size_t baseline = subject_.baseline.value_or(0);

    for (std::size_t index = 0; index < comparison_.contenders.size(); ++index) {
        const Contender& contender = comparison_.contenders[index];
        standings_->addWidget(makeLabel(toQString(contender.name), "heading"));
        for (const Score& score : contender.scores) {
            if (score.hasFigures()) standings_->addWidget(makeLabel(toQString(scoreLine(score))));
        }
        if (comparison_.contenders.size() > 1) {
            const char* role =
                index == baseline ? "muted" : roleOf(judgeOverall(comparison_, index, baseline).judgement);
            standings_->addWidget(makeLabel(toQString(standingText(comparison_, index, baseline)), role));
        }
        standings_->addSpacing(6);
    }
}

}  // namespace tensordyno
