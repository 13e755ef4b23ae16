#include "ui/pages/running_view.h"

#include <QProgressBar>
#include <QTableView>

#include <algorithm>
#include <cmath>

#include "engine/results/wording.h"
#include "ui/benchmark_service.h"
#include "ui/charts/live_chart.h"
#include "ui/models/results_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int redrawMs = 100;
constexpr int progressSteps = 1000;
constexpr auto noValue = "–";

double secondsOn(const QElapsedTimer& clock) { return static_cast<double>(clock.elapsed()) / 1000; }

}  // namespace

RunningView::RunningView(BenchmarkService& service)
    : title_(makeLabel("", "title")),
      subtitle_(makeLabel("", "muted")),
      phase_(makeOneLineLabel("")),
      remaining_(makeOneLineLabel("", "muted")),
      progress_(new QProgressBar),
      results_(new ResultsModel),
      table_(makeTable(results_, tr("Results so far"))) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header = addPageHeader(page, title_, subtitle_);
    QPushButton* skip = makeButton(tr("S&kip this test"));
    QPushButton* stop = makeButton(tr("S&top"));
    header->addWidget(skip);
    header->addWidget(stop);

    auto* status = new QHBoxLayout;
    status->addWidget(phase_, 1);
    status->addWidget(remaining_);
    page->addLayout(status);
    progress_->setRange(0, progressSteps);
    progress_->setTextVisible(false);
    progress_->setAccessibleName(tr("Progress of the run"));
    page->addWidget(progress_);

    auto* meters = new QHBoxLayout;
    page->addLayout(meters, 4);
    speed_ = addMeter(meters, new LiveChart("", LiveChart::Floor::zero));
    loss_ = addMeter(meters, new LiveChart(tr("loss, lower is better"), LiveChart::Floor::lowestValue));
    table_->hideColumn(ResultsModel::memory);
    page->addWidget(table_, 3);

    redrawTimer_.callOnTimeout(this, &RunningView::redraw);
    connect(skip, &QPushButton::clicked, this, [this, &service] { service.skip(tracker_.index()); });
    connect(stop, &QPushButton::clicked, &service, &BenchmarkService::stop);
    connect(&service, &BenchmarkService::testStarted, this, &RunningView::startTest);
    connect(&service, &BenchmarkService::progressed, this, &RunningView::noteProgress);
    connect(&service, &BenchmarkService::sampled, this, &RunningView::noteSample);
    connect(&service, &BenchmarkService::testEnded, this,
            [this](const Result& result) { results_->setResult(tracker_.index(), result); });
    connect(&service, &BenchmarkService::runEnded, &redrawTimer_, &QTimer::stop);
}

RunningView::Meter RunningView::addMeter(QBoxLayout* row, LiveChart* chart) {
    const Meter meter{.caption = makeOneLineLabel("", "muted"), .value = makeOneLineLabel("", "title"), .chart = chart};
    QVBoxLayout* panel = addPanel(row, 1);
    panel->setSpacing(0);
    for (QLabel* label : {meter.caption, meter.value}) {
        label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);  // changing text must not move the charts
        panel->addWidget(label);
    }
    panel->addWidget(chart, 1);
    return meter;
}

void RunningView::begin(const RunInfo& run) {
    run_ = run;
    tracker_ = RunTracker(run.request);
    results_->setRun({.info = run});
    table_->setColumnHidden(ResultsModel::device, run.devices.size() == 1);
    runClock_.start();
    startTest(0);
    restartMeters();
    redraw();
    redrawTimer_.start(redrawMs);
}

void RunningView::startTest(std::size_t index) {
    tracker_.startTest(index, secondsOn(runClock_));
    measuringClock_.invalidate();
    metersAreOfThisTest_ = false;
    const ScheduledTest& current = tracker_.schedule().at(index);
    const Result work = blankResult(current.test, current.device);
    title_->setText(toQString(workTitle(run_, work)));
    subtitle_->setText(toQString(workDetails(work) + " · " + deviceTitle(deviceOf(run_, current.device))));
    results_->setRunning(index);
    table_->scrollTo(results_->index(static_cast<int>(index), ResultsModel::test));
}

void RunningView::noteProgress(const Progress& progress) {
    tracker_.advance(progress.phase, progress.fraction);
    if (progress.phase == Phase::measuring && !measuringClock_.isValid()) measuringClock_.start();
}

void RunningView::noteSample(const Sample& sample) {
    noteProgress({.phase = Phase::measuring, .fraction = sample.fraction});
    if (!std::exchange(metersAreOfThisTest_, true)) restartMeters();
    latest_ = sample;
    latestS_ = secondsOn(measuringClock_);
    speed_.chart->addPoint(latestS_, sample.throughput);
    if (sample.loss) loss_.chart->addPoint(latestS_, *sample.loss);
}

void RunningView::restartMeters() {
    const ScheduledTest& current = tracker_.schedule().at(tracker_.index());
    const DeviceInfo device = deviceOf(run_, current.device);
    const QString waiting = tr("Waiting for the first timed pass");
    const bool training = current.test.mode == Mode::training;
    speed_.caption->setText(tr("Speed of %1").arg(title_->text()));
    loss_.caption->setText(training ? tr("Loss of %1").arg(title_->text()) : tr("Loss"));
    unit_ = toQString(modelOf(run_, current.test.model).unit);
    speed_.chart->setAxisTitle(tr("%1, higher is better").arg(unit_));
    speed_.chart->restart(device, waiting);
    loss_.chart->restart(device, training ? waiting : tr("Only training has a loss"));
    latest_.reset();
    for (const Meter& meter : {speed_, loss_}) {
        meter.value->setText(noValue);
        meter.chart->redraw(1);
    }
}

void RunningView::redraw() {
    progress_->setValue(static_cast<int>(tracker_.fraction() * progressSteps));
    phase_->setText(phaseText());
    remaining_->setText(tr("Test %1 of %2 · about %3 left")
                            .arg(tracker_.index() + 1)
                            .arg(tracker_.schedule().size())
                            .arg(toQString(formatRoughTime(tracker_.secondsLeft()))));
    const std::optional<Sample> sample = std::exchange(latest_, std::nullopt);
    if (!sample) return;
    speed_.value->setText(toQString(formatFigure(sample->throughput)) + " " + unit_);
    if (sample->loss) loss_.value->setText(QString::number(*sample->loss, 'f', 4));
    const double spanS = std::max(1.0, std::ceil(1.02 * latestS_));
    for (const Meter& meter : {speed_, loss_}) meter.chart->redraw(spanS);
}

QString RunningView::phaseText() const {
    switch (tracker_.phase()) {
        case Phase::planning: return tr("Preparing the network…");
        case Phase::compiling: return tr("Compiling kernels…");
        case Phase::tuning: return tr("Tuning: finding the fastest kernels…");
        case Phase::checking: return tr("Checking the arithmetic…");
        case Phase::warmingUp: return tr("Warming up…");
        case Phase::measuring: return tr("Measuring…");
    }
    return {};
}

}  // namespace tensordyno
