#include "ui/pages/benchmark_page.h"

#include "db/history.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/rerun.h"
#include "ui/benchmark_service.h"
#include "ui/pages/result_view.h"
#include "ui/pages/running_view.h"
#include "ui/pages/setup_view.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

BenchmarkPage::BenchmarkPage(BenchmarkService& service, History& history, QSettings& settings)
    : service_(service),
      history_(history),
      setup_(new SetupView(service, settings, history.path())),
      running_(new RunningView(service)),
      done_(new ResultView) {
    addWidget(setup_);
    addWidget(running_);
    addWidget(done_);
    QPushButton* again = makeButton(tr("&New run"), "primary");
    done_->addButton(again);

    connect(setup_, &SetupView::startRequested, this, [this](const RunInfo& run) { start({.info = run}); });
    connect(&service, &BenchmarkService::discovered, this, [this](const Catalog& catalog, const Inventory& inventory) {
        catalog_ = catalog;
        inventory_ = inventory;
    });
    connect(setup_, &SetupView::modelWanted, this, &BenchmarkPage::modelWanted);
    connect(&service, &BenchmarkService::modelOpened, this, [this] {
        if (currentWidget() == done_) setCurrentWidget(setup_);
    });
    connect(&service, &BenchmarkService::runEnded, this, &BenchmarkPage::showResults);
    connect(again, &QPushButton::clicked, this, [this] { setCurrentWidget(setup_); });
}

void BenchmarkPage::requireReady() const {
    if (currentWidget() == running_)
        throw UsageError(tr("another run is going; wait for it, or stop it").toStdString());
    if (catalog_.models.empty()) throw UsageError(tr("the devices are not known yet").toStdString());
}

void BenchmarkPage::runAgain(const RunRecord& run) {
    requireReady();
    start({.info = prepareRunAgain(run.info, inventory_, catalog_)});
}

void BenchmarkPage::runOnChosenDevices(const RunRecord& run) {
    requireReady();
    start({.info = prepareRunOn(setup_->chosenDevices(), run.info, inventory_, catalog_)});
}

void BenchmarkPage::resume(const RunRecord& run) {
    requireReady();
    requireResumable(run, inventory_);
    start(run);
}

void BenchmarkPage::retryFailures(const RunRecord& run) {
    requireReady();
    const RunRecord reopened = withFailuresReopened(run);
    requireResumable(reopened, inventory_);
    history_.reopenFailures(run.info.id);
    start(reopened);
}

void BenchmarkPage::measureForCheckup(const RunRecord& likeThis) {
    runAgain(likeThis);
    waitingCheckup_ = likeThis.info.id;
}

void BenchmarkPage::start(const RunRecord& run) {
    RunRecord shown = run;
    if (run.info.id.empty()) reportingErrors(this, [&] { history_.recogniseCards(shown.info); });
    running_->begin(std::move(shown));
    setCurrentWidget(running_);
    running_->setFocus();  // and not Skip, where a second press of the key that started the run would land
    service_.start(run.info);
}

void BenchmarkPage::showResults(const RunRecord& run, const QString& error) {
    done_->setRun(run, error);
    if (const std::string checkup = std::exchange(waitingCheckup_, {});
        !checkup.empty() && error.isEmpty() && succeeded(run))
        reportingErrors(this, [&] { done_->setRun(history_.load(checkup)); });
    setCurrentWidget(done_);
    if (isVisible()) done_->setFocus();
}

}  // namespace tensordyno
