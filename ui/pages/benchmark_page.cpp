#include "ui/pages/benchmark_page.h"

#include "engine/planning/checkup_plan.h"
#include "engine/planning/rerun.h"
#include "engine/planning/run_setup.h"
#include "ui/benchmark_service.h"
#include "ui/pages/result_view.h"
#include "ui/pages/running_view.h"
#include "ui/pages/setup_view.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

BenchmarkPage::BenchmarkPage(BenchmarkService& service, QSettings& settings)
    : service_(service),
      setup_(new SetupView(service, settings)),
      running_(new RunningView(service)),
      done_(new ResultView),
      retry_(makeButton(tr("&Retry failed tests"))),
      resume_(makeButton("")) {
    addWidget(setup_);
    addWidget(running_);
    addWidget(done_);
    QPushButton* again = makeButton(tr("&New run"), "primary");
    done_->addButton(resume_);
    done_->addButton(retry_);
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
    connect(done_, &ResultView::compareRequested, this, &BenchmarkPage::compareRequested);
    connect(retry_, &QPushButton::clicked, this, &BenchmarkPage::retryFailedTests);
    connect(resume_, &QPushButton::clicked, this, [this] { reportingErrors(this, [this] { resume(done_->run()); }); });
    connect(done_, &ResultView::runRequested, this,
            [this](const RunRecord& likeThis) { reportingErrors(this, [&] { runAgain(likeThis); }); });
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

void BenchmarkPage::resume(const RunRecord& run) {
    requireReady();
    requireResumable(run, inventory_);
    start(run);
}

void BenchmarkPage::start(const RunRecord& run) {
    running_->begin(run);
    setCurrentWidget(running_);
    running_->setFocus();  // and not Skip, where a second press of the key that started the run would land
    service_.start(run.info);
}

void BenchmarkPage::showResults(const RunRecord& run, const QString& error) {
    done_->setRun(run, error);
    retry_->setVisible(!failedPartOf(run).jobs.empty() && !isCheckup(run.info));  // which is judged as a whole
    resume_->setVisible(canResume(run) && error.isEmpty());
    resume_->setText(run.info.state == RunState::finished ? tr("Make &up skipped tests") : tr("Res&ume"));
    setCurrentWidget(done_);
    if (isVisible()) done_->setFocus();
}

void BenchmarkPage::retryFailedTests() {
    const RunInfo& last = done_->run().info;
    start({.info = prepareRun(failedPartOf(done_->run()), last.label, inventory_, {last.models})});
}

}  // namespace tensordyno
