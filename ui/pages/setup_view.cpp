#include "ui/pages/setup_view.h"

#include <QScrollArea>
#include <QShortcut>
#include <QTableView>

#include <algorithm>

#include "engine/analysis/acceptance.h"
#include "engine/analysis/scores.h"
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
#include "ui/pages/inputs_panel.h"
#include "ui/pages/list_panel.h"
#include "ui/pages/options_panel.h"
#include "ui/pages/suite_picker.h"
#include "ui/pages/test_picker.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

QString roughTime(double seconds) { return toQString(formatRoughTime(std::max(seconds, 1.0))); }

/// The reader names an option wherever one could help.
bool mayBeMended(const QString& refusal, const ModelFile& file) {
    return file.settings != FileSettings() || refusal.contains(" --");
}

QTableView* makePlanTable(ResultsModel* plan) {
    QTableView* table = makeTable(plan, SetupView::tr("Planned tests"));
    for (const int column : {ResultsModel::speed, ResultsModel::passTime, ResultsModel::tailTime, ResultsModel::compute,
                             ResultsModel::ofPeak, ResultsModel::kernel, ResultsModel::workspace, ResultsModel::energy})
        table->hideColumn(column);
    QSizePolicy keepsItsRoom = table->sizePolicy();  // or a half-typed option would make the page jump
    keepsItsRoom.setRetainSizeWhenHidden(true);
    table->setSizePolicy(keepsItsRoom);
    return table;
}

std::optional<std::string> titleOfOnlyFile(const RunRequest& request, const Catalog& catalog) {
    if (request.jobs.empty() || request.jobs[0].tests.empty()) return std::nullopt;
    const std::vector<Test>& tests = request.jobs[0].tests;
    const auto model = std::ranges::find(catalog.models, tests[0].model, &ModelInfo::name);
    const bool isAlone = std::ranges::count(tests, tests[0].model, &Test::model) == std::ssize(tests);
    return isAlone && model != catalog.models.end() && model->file ? std::optional(model->title) : std::nullopt;
}

}  // namespace

SetupView::SetupView(BenchmarkService& service, QSettings& settings, const QString& historyPath)
    : service_(service),
      settings_(settings),
      back_(makeButton(tr("← &All choices"), "link")),
      suiteTitle_(makeLabel("", "title")),
      suiteSummary_(makeLabel("")),
      summary_(makeLabel("", "muted")),
      changes_(makeLabel("", "caveat")),
      reset_(makeButton(tr("&Reset the options"), "link")),
      start_(makeButton(tr("&Start"), "start")),
      suites_(new SuitePicker(historyPath)),
      list_(new ListPanel(historyPath, catalog_,
                          [this] { return selectTests(options_->appliedTo(chosenWork()), catalog_); })),
      details_(new QWidget),
      deviceSection_(new QVBoxLayout) {
    QVBoxLayout* body = addScrollArea(makePageLayout(this));
    back_->setAccessibleName(tr("All choices"));
    body->addWidget(back_, 0, Qt::AlignLeft);
    body->addLayout(deviceSection_);
    addStartPanel(body);
    body->addWidget(suites_);
    body->addWidget(list_);
    body->addWidget(details_);
    makeSectionLayout(details_);
    body->addStretch();
    showSuite(std::string(checkupSuite));

    fitTimer_.setSingleShot(true);
    fitTimer_.setInterval(250);
    fitTimer_.callOnTimeout(this, [this] {
        if (details_->isVisible()) service_.checkFit(request_.jobs);
    });
    connect(back_, &QPushButton::clicked, this, [this] { showSuite(std::string(checkupSuite)); });
    connect(new QShortcut(QKeySequence::Cancel, this), &QShortcut::activated, back_, &QPushButton::click);
    connect(suites_, &SuitePicker::chosen, this, &SetupView::showSuite);
    connect(suites_, &SuitePicker::listChosen, this, &SetupView::showList);
    connect(list_, &ListPanel::listChanged, this, [this](const QString& path) {
        suites_->showLists();
        if (suite_ == ownList) path.isEmpty() ? back_->click() : showList(path);
    });
    connect(suites_, &SuitePicker::ownModelChosen, this, &SetupView::modelWanted);
    connect(&service, &BenchmarkService::discovered, this, &SetupView::showChoices);
    connect(&service, &BenchmarkService::discoveryFailed, this, &SetupView::showDiscoveryFailure);
    connect(&service, &BenchmarkService::probed, this, &SetupView::showDefaults);
    connect(&service, &BenchmarkService::modelOpened, this, &SetupView::pickModel);
    connect(&service, &BenchmarkService::modelRefused, this, &SetupView::offerSettings);
    QTimer::singleShot(0, this, &SetupView::discover);  // once the other pages are there to hear the answer
}

void SetupView::addStartPanel(QVBoxLayout* body) {
    QVBoxLayout* panel = addPanel(body);
    panel->setContentsMargins(26, 20, 26, 20);
    auto* row = new QHBoxLayout;
    auto* words = new QVBoxLayout;
    panel->addLayout(row);
    row->addLayout(words, 1);
    row->addSpacing(20);
    row->addWidget(start_);
    for (QLabel* label : {suiteTitle_, suiteSummary_, summary_, changes_}) words->addWidget(label);
    words->addWidget(reset_, 0, Qt::AlignLeft);
    changes_->hide();
    reset_->hide();
    start_->setFont(makeOwnFont("verdict"));
    start_->setEnabled(false);
    connect(reset_, &QPushButton::clicked, this, [this] { options_->reset(); });
    connect(start_, &QPushButton::clicked, this, [this] {
        probeWasOvertaken_ = awaitsProbe_;
        emit startRequested(prepareRun(request_, options_->label(), inventory_, catalog_));
    });
}

void SetupView::showEvent(QShowEvent* /*event*/) {
    if (probeWasOvertaken_) service_.probe(inventory_);
    probeWasOvertaken_ = false;
    if (!request_.jobs.empty()) fitTimer_.start();  // free memory changes, and a run overtakes a check
}

void SetupView::discover() {
    clearLayout(deviceSection_);
    addPanel(deviceSection_)->addWidget(makeLabel(tr("Looking for devices…"), "muted"));
    service_.discover();
}

void SetupView::showDiscoveryFailure(const QString& reason) {
    // An earlier search may have filled the page.
    tests_ = nullptr;
    request_ = {};
    probeWasOvertaken_ = false;
    start_->setEnabled(false);
    reset_->hide();
    list_->hide();
    clearLayout(details_->layout());
    clearLayout(deviceSection_);
    QVBoxLayout* panel = addPanel(deviceSection_);
    panel->addWidget(makeLabel(tr("✕ The devices could not be listed"), "bad"));
    panel->addWidget(makeLabel(reason));
    QPushButton* again = makeButton(tr("Try a&gain"));
    panel->addWidget(again, 0, Qt::AlignLeft);
    connect(again, &QPushButton::clicked, this, &SetupView::discover, Qt::QueuedConnection);  // it deletes the button
}

void SetupView::showChoices(const Catalog& catalog, const Inventory& inventory) {
    catalog_ = catalog;
    inventory_ = inventory;
    clearLayout(deviceSection_);
    clearLayout(details_->layout());
    devices_ = new DevicePicker(inventory, settings_);
    tests_ = new TestPicker(catalog, settings_);
    inputs_ = new InputsPanel;
    options_ = new OptionsPanel(settings_);
    plan_ = new ResultsModel;
    planTable_ = makePlanTable(plan_);
    deviceSection_->addWidget(devices_);
    for (QWidget* part : std::initializer_list<QWidget*>{tests_, inputs_, options_, planTable_})
        details_->layout()->addWidget(part);

    connect(devices_, &DevicePicker::changed, this, &SetupView::updatePlan);
    connect(tests_, &TestPicker::changed, this, &SetupView::updatePlan);
    connect(tests_, &TestPicker::changed, this, &SetupView::showInputsOfTickedFile);
    connect(tests_, &TestPicker::modelWanted, this, &SetupView::modelWanted);
    connect(inputs_, &InputsPanel::applied, &service_, &BenchmarkService::openModel);
    connect(options_, &OptionsPanel::changed, this, &SetupView::updatePlan);
    connect(&service_, &BenchmarkService::fitChecked, plan_, &ResultsModel::setFits);
    connect(plan_, &ResultsModel::dataChanged, this, &SetupView::updateSummary);
    tickedFile_.clear();
    showInputsOfTickedFile();
    showSuite(suite_);
    awaitsProbe_ = !routesToProbe(inventory).empty();
    if (awaitsProbe_) service_.probe(inventory);
}

void SetupView::showDefaults(const Inventory& probed) {
    awaitsProbe_ = false;
    probeWasOvertaken_ = false;
    inventory_ = probed;
    devices_->showDefaults(probed);
}

void SetupView::showSuite(const std::string& suite) {
    suite_ = suite;
    const bool isFirstScreen = suite == checkupSuite;
    if (suite != ownList) list_->setList("");
    const Suite words =
        suite == ownList ? Suite{.title = list_->list().title, .summary = list_->list().summary}
        : suite == singleModels
            ? Suite{.title = tr("Single models").toStdString(),
                    .summary = tr("Tick the networks below, for inference, training or both.").toStdString()}
            : findSuite(suite);
    suiteTitle_->setText(toQString(words.title));
    suiteSummary_->setText(toQString(words.summary));
    suiteSummary_->setVisible(!words.summary.empty());
    list_->setVisible(!isFirstScreen && tests_ != nullptr);
    back_->setVisible(!isFirstScreen);
    details_->setVisible(!isFirstScreen);
    suites_->setVisible(isFirstScreen);
    findChild<QScrollArea*>()->ensureVisible(0, 0);
    if (tests_ == nullptr) return;  // the devices are not known
    options_->setSuite(suite);
    tests_->setVisible(suite != ownList);
    inputs_->setVisible(suite == singleModels);
    suite == ownList ? updatePlan() : tests_->setSuite(suite);
    if (suite == ownList) readModelsOfList();
    if (isVisible()) start_->setFocus();
}

void SetupView::showList(const QString& path) {
    reportingErrors(this, [&] {
        list_->setList(path);
        awaitedModels_.clear();
        showSuite(std::string(ownList));
    });
}

/// One at a time: each answer leads here again.
void SetupView::readModelsOfList() {
    const std::vector<TestList::Entry>& entries = list_->list().entries;
    const auto unread =
        std::ranges::find_if(entries, [this](const TestList::Entry& entry) { return isUnread(entry, catalog_); });
    if (unread == entries.end() ||
        !awaitedModels_.insert(unread->json + typedFormOf(unread->settings).dim.value_or("")).second)
        return;
    service_.openModel({.path = unread->model, .settings = unread->settings});
}

void SetupView::pickModel(const ModelInfo& model) {
    if (tests_ == nullptr) return;
    const bool isListed =
        std::ranges::count(list_->list().entries, model.file.value().path, &TestList::Entry::model) > 0;
    // A list may have one file at several sizes, which share a name.
    if (!isListed) std::erase_if(catalog_.models, [&](const ModelInfo& other) { return other.name == model.name; });
    catalog_.models.push_back(model);
    tests_->pickOnly(model);
    inputs_->showModel(model);
    showSuite(std::string(isListed ? ownList : singleModels));
}

/// Only when it changes, since the panel may be showing why another file was refused.
void SetupView::showInputsOfTickedFile() {
    const auto ticked = std::ranges::find_if(
        catalog_.models, [this](const ModelInfo& model) { return !model.inputs.empty() && tests_->isTicked(model); });
    if (ticked == catalog_.models.end() || ticked->name == tickedFile_) return;
    tickedFile_ = ticked->name;
    inputs_->showModel(*ticked);
}

void SetupView::offerSettings(const QString& refusal, const ModelFile& file) {
    if (tests_ == nullptr || suite_ == ownList || !mayBeMended(refusal, file)) return;
    inputs_->showRefused(file, refusal);
    showSuite(std::string(singleModels));
}

std::vector<std::string> SetupView::chosenDevices() const {
    return tests_ == nullptr ? std::vector<std::string>() : devices_->chosenIds();
}

TestSelection SetupView::chosenWork() const {
    return suite_ == ownList ? TestSelection{.listed = list_->tests()} : tests_->selection();
}

RunRequest SetupView::requestWith(Options options) const {
    const bool isUsual = options == Options::usual;
    const TestSelection selection = isUsual ? chosenWork() : options_->appliedTo(chosenWork());
    Job job = isUsual ? Job() : options_->jobWithLimits();
    job.tests = selectTests(selection, catalog_);
    RunRequest request{.suite = selection.suite.value_or(""),
                       .repeats = isUsual ? 1 : options_->repeats(),
                       .list = list_->list().title};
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
    try {
        options_->setTests(selectTests(chosenWork(), catalog_), devices_->chosenIds().size() > 1);
        request_ = requestWith(Options::chosen);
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
    updateChanges(planned);
    if (request_.jobs.empty()) return;
    fitHeightToRows(planTable_);
    updateSummary();
    fitTimer_.start();
}

void SetupView::updateChanges(const RunInfo& planned) {
    const QStringList changes = options_->changes();
    changes_->setVisible(!changes.isEmpty());
    reset_->setVisible(!changes.isEmpty());
    if (changes.isEmpty()) return;
    QStringList sentences{tr("Changed options: %1.").arg(changes.join("; "))};
    if (!request_.jobs.empty()) {
        const QString usualTime = roughTime(RunTracker(requestWith(Options::usual)).secondsLeft());
        if (usualTime != roughTime(RunTracker(request_).secondsLeft()))
            sentences.append(tr("Without them, it takes about %1.").arg(usualTime));
        if (forfeitsScore(planned)) sentences.append(tr("With them, it gives no score."));
    }
    changes_->setText(sentences.join(' '));
}

void SetupView::updateSummary() {
    const RunTracker estimate(request_);
    const std::size_t count = estimate.schedule().size();
    const std::size_t doomed = plan_->doomedTests().size() * static_cast<std::size_t>(request_.repeats);
    double seconds = estimate.secondsLeft();
    for (const ScheduledTest& each : plan_->doomedTests())
        seconds -= expectedSeconds(each) * static_cast<double>(request_.repeats);
    QString text =
        (count == 1 ? tr("%1 test, about %2.") : tr("%1 tests, about %2.")).arg(count).arg(roughTime(seconds));
    if (const std::optional<std::string> file =
            titleOfOnlyFile(request_, catalog_))  // its box lies below all the others
        text = tr("%1: %2").arg(toQString(*file), text);
    const bool warns = doomed > 0 && suite_ != checkupSuite;  // whose answer says what it left out
    if (suite_ == checkupSuite)
        text = tr("Chat, pictures, speech and training · about %1 · nothing is downloaded").arg(roughTime(seconds));
    if (warns) text = tr("⚠ %1 %2 cannot run as chosen; the list says why.").arg(text).arg(doomed);
    summary_->setText(text);
    setRole(summary_, warns ? "warning" : "muted");
}

}  // namespace tensordyno
