#include "ui/pages/running_view.h"

#include <QDate>
#include <QHeaderView>
#include <QIdentityProxyModel>
#include <QProgressBar>
#include <QTableView>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/analysis/sharing.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/text.h"
#include "ui/benchmark_service.h"
#include "ui/models/results_model.h"
#include "ui/report/picture.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int redrawMs = 100;
constexpr int sparingRedrawMs = 1000;  // when the processor that draws is also the one being measured
constexpr int progressSteps = 1000;
constexpr double leadInS = 3;  // of the sensors, before a test's first timed pass

double secondsOn(const QElapsedTimer& clock) { return static_cast<double>(clock.elapsed()) / 1000; }

/// The list is too narrow for a column of details, so they stand under each test's title.
class TwoLineTests : public QIdentityProxyModel {
public:
    explicit TwoLineTests(ResultsModel* results) {
        results->setParent(this);
        QIdentityProxyModel::setSourceModel(results);
    }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override {
        QVariant own = QIdentityProxyModel::data(index, role);
        if (role != Qt::DisplayRole || index.column() != ResultsModel::test) return own;
        return (own.toString() + '\n' + index.siblingAtColumn(ResultsModel::work).data().toString()).trimmed();
    }
};

}  // namespace

RunningView::RunningView(BenchmarkService& service)
    : title_(makeLabel("", "title")),
      subtitle_(makeLabel("", "muted")),
      warning_(makeLabel("", "warning")),
      phase_(makeOneLineLabel("")),
      remaining_(makeOneLineLabel("", "muted")),
      progress_(new QProgressBar),
      chartsTitle_(makeOneLineLabel("")),
      results_(new ResultsModel),
      table_(makeTable(new TwoLineTests(results_), tr("Results so far"))) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header = addPageHeader(page, title_, subtitle_);
    QPushButton* skip = makeButton(tr("S&kip this test"));
    QPushButton* stop = makeButton(tr("S&top"));
    header->addWidget(skip);
    header->addWidget(stop);
    page->addWidget(warning_);
    warning_->hide();

    auto* status = new QHBoxLayout;
    status->addWidget(phase_, 1);
    status->addWidget(remaining_);
    page->addLayout(status);
    progress_->setRange(0, progressSteps);
    progress_->setTextVisible(false);
    progress_->setAccessibleName(tr("Progress of the run"));
    page->addWidget(progress_);

    auto* columns = new QHBoxLayout;
    page->addLayout(columns, 1);
    QVBoxLayout* charts = addPanel(columns, 3);
    charts->setSpacing(2);
    chartsTitle_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    charts->addWidget(chartsTitle_);
    speed_ = addChart(charts, tr("Speed"), LiveChart::Floor::zero);
    loss_ = addChart(charts, tr("Loss"), LiveChart::Floor::lowestValue);
    power_ = addChart(charts, tr("Power"), LiveChart::Floor::zero);
    temperature_ = addChart(charts, tr("Temperature"), LiveChart::Floor::lowestValue);
    clock_ = addChart(charts, tr("Clock"), LiveChart::Floor::zero);
    loss_->setUnit("", tr("lower is better"));
    power_->setUnit("W", tr("lower is better"));
    temperature_->setUnit("°C", tr("lower is better"));
    clock_->setUnit("MHz", tr("higher is better"));
    for (const int column : {ResultsModel::work, ResultsModel::passTime, ResultsModel::tailTime, ResultsModel::compute,
                             ResultsModel::ofPeak, ResultsModel::kernel, ResultsModel::workspace, ResultsModel::memory,
                             ResultsModel::energy})
        table_->hideColumn(column);
    table_->verticalHeader()->setDefaultSectionSize(3 * fontMetrics().height());
    table_->horizontalHeader()->setStretchLastSection(false);
    table_->horizontalHeader()->setSectionResizeMode(ResultsModel::test, QHeaderView::Stretch);
    columns->addWidget(table_, 4);

    redrawTimer_.callOnTimeout(this, &RunningView::redraw);
    connect(skip, &QPushButton::clicked, this, [this, &service] { service.skip(tracker_.index()); });
    connect(stop, &QPushButton::clicked, &service, &BenchmarkService::stop);
    connect(&service, &BenchmarkService::testStarted, this, &RunningView::startTest);
    connect(&service, &BenchmarkService::progressed, this, &RunningView::noteProgress);
    connect(&service, &BenchmarkService::sampled, this, &RunningView::noteSample);
    connect(&service, &BenchmarkService::sensed, this, &RunningView::noteReading);
    connect(&service, &BenchmarkService::warned, warning_, [this](const QString& warning) {
        warning_->setText(warning);
        warning_->show();
    });
    connect(&service, &BenchmarkService::testEnded, this,
            [this](const Result& result) { results_->setResult(tracker_.index(), result); });
    connect(&service, &BenchmarkService::runEnded, &redrawTimer_, &QTimer::stop);
}

LiveChart* RunningView::addChart(QBoxLayout* column, const QString& title, LiveChart::Floor floor) {
    auto* chart = new LiveChart(title, floor);
    column->addWidget(chart, 1);
    charts_.push_back(chart);
    offerAsPicture(chart, [this, chart] {
        const Result charted = chartedWork();
        const DeviceInfo device = deviceOf(forSharing(RunRecord{.info = run_}).info, charted.device);
        const std::string facts =
            dotted({workDetails(charted), QDate::currentDate().toString(Qt::ISODate).toStdString()});
        return Poster{
            .above = {{chartsTitle_->text(), Poster::Look::title}, {toQString(facts), Poster::Look::subtitle}},
            .drawings = {lineDrawing(chart->lines())},
            .below = footnotesOf({.contenders = {{.name = deviceTitle(device),
                                                  .device = device,
                                                  .engine = engineTitle(run_.engine, run_.engineBuild),
                                                  .kernels = charted.work.kernels}}})};
    });
    return chart;
}

void RunningView::begin(RunRecord run) {
    run.results.resize(resultsKeptOnResuming(run));
    run.info.state = RunState::running;
    run_ = run.info;
    tracker_ = RunTracker(run_.request, run.results);
    results_->setRun(run);
    table_->setColumnHidden(ResultsModel::device, run_.devices.size() == 1);
    warning_->hide();
    runClock_.start();
    startTest(tracker_.index());
    redraw();
    redrawTimer_.start();
}

void RunningView::startTest(std::size_t index) {
    tracker_.startTest(index, secondsOn(runClock_));
    const ScheduledTest& current = tracker_.schedule().at(index);
    const Result work = blankResult(current.test, current.device);
    title_->setText(toQString(workTitle(run_, work)));
    subtitle_->setText(toQString(dotted({workDetails(work), deviceTitle(deviceOf(run_, current.device))})));
    results_->setRunning(index);
    redrawTimer_.setInterval(isGpu(deviceOf(run_, current.device)) ? redrawMs : sparingRedrawMs);
    table_->scrollTo(table_->model()->index(static_cast<int>(index), ResultsModel::test));
    clearCharts();  // an empty chart names the unit that is coming
}

void RunningView::clearCharts() {
    isTiming_ = false;
    for (LiveChart* chart : charts_) chart->dropPointsBefore(std::numeric_limits<double>::infinity());
    restartCharts();
}

void RunningView::noteProgress(const Progress& progress) { tracker_.advance(progress.phase, progress.fraction); }

void RunningView::noteSample(const Sample& sample) {
    tracker_.advance(Phase::measuring, sample.fraction);
    if (!std::exchange(isTiming_, true)) restartCharts();
    newestPointS_ = secondsOn(runClock_);
    speed_->addPoint(*newestPointS_, sample.throughput);
    if (sample.loss) loss_->addPoint(*newestPointS_, *sample.loss);
}

void RunningView::noteReading(const Reading& reading) {
    newestPointS_ = secondsOn(runClock_);
    for (const auto& [chart, value] : {std::pair(power_, reading.powerW), std::pair(temperature_, reading.temperatureC),
                                       std::pair(clock_, reading.clockMhz)}) {
        if (value) chart->addPoint(*newestPointS_, *value);
    }
}

void RunningView::restartCharts() {
    const ScheduledTest& current = tracker_.schedule().at(tracker_.index());
    const double nowS = secondsOn(runClock_);

    speed_->setUnit(toQString(unitOf(run_, current.test.model, current.test.precision)), tr("higher is better"));
    chartsFromS_ =
        std::max(0.0, nowS - (power_->isHidden() && clock_->isHidden() && temperature_->isHidden() ? 0.1 : leadInS));
    for (LiveChart* chart : charts_) {
        chart->setDevice(deviceOf(run_, current.device));
        chart->dropPointsBefore(chart == speed_ || chart == loss_ ? std::numeric_limits<double>::infinity()
                                                                  : chartsFromS_);
    }
    newestPointS_ = nowS;
}

Result RunningView::chartedWork() const {
    const ScheduledTest& charted = tracker_.schedule().at(tracker_.index());
    return blankResult(charted.test, charted.device);
}

void RunningView::redrawCharts() {
    const std::optional<double> newestS = std::exchange(newestPointS_, std::nullopt);
    if (!newestS) return;
    chartsTitle_->setText(isTiming_ ? tr("%1, live and not yet verified").arg(toQString(workTitle(run_, chartedWork())))
                                    : tr("Waiting for the first timed pass"));
    const double toS = chartsFromS_ + std::max(1.0, std::ceil(1.02 * (*newestS - chartsFromS_)));
    const auto isShown = [this](const LiveChart* chart) { return chart == speed_ || chart->pointCount() > 0; };
    const LiveChart* lowest = *std::find_if(charts_.rbegin(), charts_.rend(), isShown);
    for (LiveChart* chart : charts_) {
        chart->setVisible(isShown(chart));
        if (isShown(chart)) chart->redraw(chartsFromS_, toS, chart == lowest);
    }
}

void RunningView::redraw() {
    progress_->setValue(static_cast<int>(tracker_.fraction() * progressSteps));
    phase_->setText(phaseText());
    remaining_->setText(tr("Test %1 of %2 · about %3 left")
                            .arg(tracker_.index() + 1)
                            .arg(tracker_.schedule().size())
                            .arg(toQString(formatRoughTime(tracker_.secondsLeft()))));
    redrawCharts();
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
