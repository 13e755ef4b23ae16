#include "ui/pages/setup_view.h"

#include <QCheckBox>
#include <QScrollArea>
#include <QSettings>
#include <QTableView>

#include <algorithm>

#include "engine/analysis/acceptance.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/default_route.h"
#include "engine/planning/lambda_batches.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/suite.h"
#include "engine/planning/team_plan.h"
#include "engine/planning/tracker.h"
#include "ui/benchmark_service.h"
#include "ui/models/results_model.h"
#include "ui/pages/device_picker.h"
#include "ui/pages/options_panel.h"
#include "ui/pages/test_picker.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

SetupView::SetupView(BenchmarkService& service, QSettings& settings)
    : service_(service),
      settings_(settings),
      summary_(makeLabel("", "muted")),
      start_(makeButton(tr("&Start"), "primary")) {
    QVBoxLayout* page = makePageLayout(this);
    addPageHeader(
        page, makeLabel(tr("Benchmark"), "title"),
        makeLabel(
            tr("How fast this machine runs and trains neural networks. Every result is checked before it counts."),
            "muted"));
    body_ = addScrollArea(page);
    auto* footer = new QHBoxLayout;
    footer->addWidget(summary_, 1);
    footer->addWidget(start_);
    page->addLayout(footer);
    start_->setMinimumSize(180, 42);
    start_->setEnabled(false);

    fitTimer_.setSingleShot(true);
    fitTimer_.setInterval(250);
    fitTimer_.callOnTimeout(this, [this] {
        if (isVisible()) service_.checkFit(request_.jobs);
    });
    connect(start_, &QPushButton::clicked, this, [this] {
        probeWasOvertaken_ = awaitsProbe_;
        emit startRequested(prepareRun(request_, options_->label(), inventory_, catalog_));
    });
    connect(&service, &BenchmarkService::discovered, this, &SetupView::showChoices);
    connect(&service, &BenchmarkService::discoveryFailed, this, &SetupView::showDiscoveryFailure);
    connect(&service, &BenchmarkService::probed, this, &SetupView::showDefaults);
    connect(&service, &BenchmarkService::modelOpened, this, &SetupView::pickModel);
    QTimer::singleShot(0, this, &SetupView::discover);  // once the other pages are there to hear the answer
}

void SetupView::showEvent(QShowEvent* /*event*/) {
    if (probeWasOvertaken_) service_.probe(inventory_);
    probeWasOvertaken_ = false;
    if (!request_.jobs.empty()) fitTimer_.start();  // free memory changes, and a run overtakes a check
}

void SetupView::discover() {
    clearLayout(body_);
    body_->addWidget(makeOneLineLabel(tr("Looking for devices…"), "muted"), 1, Qt::AlignCenter);
    service_.discover();
}

void SetupView::showDiscoveryFailure(const QString& reason) {
    // An earlier search may have filled the page.
    tests_ = nullptr;
    request_ = {};
    probeWasOvertaken_ = false;
    start_->setEnabled(false);
    clearLayout(body_);
    QVBoxLayout* panel = addPanel(body_);
    panel->addWidget(makeLabel(tr("✕ The devices could not be listed"), "bad"));
    panel->addWidget(makeLabel(reason));
    QPushButton* again = makeButton(tr("Try &again"));
    panel->addWidget(again, 0, Qt::AlignLeft);
    body_->addStretch();
    connect(again, &QPushButton::clicked, this, &SetupView::discover, Qt::QueuedConnection);  // it deletes the button
}

void SetupView::showChoices(const Catalog& catalog, const Inventory& inventory) {
    catalog_ = catalog;
    inventory_ = inventory;
    devices_ = new DevicePicker(inventory, settings_);
    together_ =
        new QCheckBox(tr("Use the ticked devices to&gether: train one model across them, and see how it scales"));
    together_->setAccessibleName(tr("Together"));
    together_->setChecked(settings_.value("together").toBool());
    tests_ = new TestPicker(catalog, std::ranges::any_of(inventory.devices, isGpu) ? defaultSuiteOfGpus : defaultSuite,
                            settings_);
    options_ = new OptionsPanel(settings_);
    plan_ = new ResultsModel;
    planTable_ = makeTable(plan_, tr("Planned tests"));
    for (const int column : {ResultsModel::speed, ResultsModel::passTime, ResultsModel::compute, ResultsModel::ofPeak,
                             ResultsModel::kernel, ResultsModel::workspace, ResultsModel::energy})
        planTable_->hideColumn(column);
    QSizePolicy keepsItsRoom = planTable_->sizePolicy();  // or a half-typed option would make the page jump
    keepsItsRoom.setRetainSizeWhenHidden(true);
    planTable_->setSizePolicy(keepsItsRoom);

    clearLayout(body_);
    body_->addWidget(makeLabel(tr("Devices"), "heading"));
    body_->addWidget(devices_);
    body_->addWidget(together_);
    body_->addWidget(makeLabel(tr("Tests"), "heading"));
    body_->addWidget(tests_);
    body_->addWidget(options_);
    body_->addWidget(planTable_);
    body_->addStretch();
    setTabOrder(planTable_, start_);

    connect(devices_, &DevicePicker::changed, this, &SetupView::updatePlan);
    connect(together_, &QCheckBox::toggled, this, [this](bool isTicked) {
        settings_.setValue("together", isTicked);
        updatePlan();
    });
    connect(tests_, &TestPicker::changed, this, &SetupView::updatePlan);
    connect(tests_, &TestPicker::modelWanted, this, &SetupView::modelWanted);
    connect(options_, &OptionsPanel::changed, this, &SetupView::updatePlan);
    connect(&service_, &BenchmarkService::fitChecked, plan_, &ResultsModel::setFits);
    connect(plan_, &ResultsModel::dataChanged, this, &SetupView::updateSummary);
    updatePlan();
    if (isVisible()) start_->setFocus();
    awaitsProbe_ = !routesToProbe(inventory).empty();
    if (awaitsProbe_) service_.probe(inventory);
}

void SetupView::showDefaults(const Inventory& probed) {
    awaitsProbe_ = false;
    probeWasOvertaken_ = false;
    inventory_ = probed;
    devices_->showDefaults(probed);
}

void SetupView::pickModel(const ModelInfo& model) {
    if (tests_ == nullptr) return;  // the devices could not be listed
    addModel(catalog_, model);
    tests_->pickOnly(model);
    updatePlan();  // the same file may have been opened from another folder
    QTimer::singleShot(0, this, [this] { findChild<QScrollArea*>()->ensureWidgetVisible(planTable_); });
}

RunRequest SetupView::chosenRequest() const {
    TestSelection selection = options_->appliedTo(tests_->selection());
    selection.together = together_->isEnabled() && together_->isChecked();
    // The options are remembered, so those of some models must not stand in the way of other tests.
    const std::vector<Test> usual = selectTests(selection, catalog_);
    if (std::ranges::any_of(usual, [](const Test& test) { return bool(test.language); }))
        selection.language = options_->languageChoices();
    if (std::ranges::any_of(usual, [](const Test& test) { return test.steps.has_value(); }))
        selection.steps = options_->steps();
    const Job job{.tests = selectTests(selection, catalog_),
                  .memoryLimit = options_->memoryLimit(),
                  .profiles = options_->profiles()};
    RunRequest request{.suite = selection.suite.value_or(""), .repeats = options_->repeats()};
    for (const std::string& device : devices_->chosenIds()) {
        Job& own = request.jobs.emplace_back(job);
        own.device = device;
        const DeviceInfo& info = *std::ranges::find(inventory_.devices, device, &DeviceInfo::id);
        own.tests = testsForDevice(job.tests, info, selection, catalog_);
        if (selection.lambdaBatches) own.tests = withLambdaBatches(own.tests, info).tests;
    }
    if (request.jobs.empty()) throw UsageError(tr("tick at least one device").toStdString());
    request.jobs = arrangeJobs(request.jobs);
    if (countTests(request) > mostTestsInARun)
        throw UsageError(tr("a run can have at most %1 tests").arg(mostTestsInARun).toStdString());
    if (request.suite == acceptanceSuite)
        request.deviceCount = countDevices(inventory_, devices_->chosenIds(), std::nullopt);
    return request;
}

void SetupView::updatePlan() {
    together_->setEnabled(devices_->chosenIds().size() > 1);
    try {
        request_ = chosenRequest();
    } catch (const UsageError& error) {
        request_ = {};
        summary_->setText(tr("✕ Cannot start: %1.").arg(error.what()));
        setRole(summary_, "bad");
    }
    const RunRequest oneRound{.suite = request_.suite, .jobs = request_.jobs};
    const RunInfo planned = prepareRun(oneRound, "", inventory_, catalog_);
    plan_->setRun({.info = planned});
    planTable_->setColumnHidden(ResultsModel::device, planned.devices.size() == 1);
    planTable_->setVisible(!request_.jobs.empty());
    start_->setEnabled(!request_.jobs.empty());
    if (request_.jobs.empty()) return;
    fitHeightToRows(planTable_);
    updateSummary();
    fitTimer_.start();
}

void SetupView::updateSummary() {
    const RunTracker estimate(request_);
    const std::size_t count = estimate.schedule().size();
    const std::size_t doomed = plan_->doomedTests().size() * static_cast<std::size_t>(request_.repeats);
    double seconds = estimate.secondsLeft();
    for (const ScheduledTest& each : plan_->doomedTests())
        seconds -= expectedSeconds(each) * static_cast<double>(request_.repeats);
    QString text = (count == 1 ? tr("%1 test, about %2.") : tr("%1 tests, about %2."))
                       .arg(count)
                       .arg(toQString(formatRoughTime(std::max(seconds, 1.0))));
    if (doomed > 0) text = tr("⚠ %1 %2 cannot run as chosen; the list says why.").arg(text).arg(doomed);
    summary_->setText(text);
    setRole(summary_, doomed > 0 ? "warning" : "muted");
}

}  // namespace tensordyno
