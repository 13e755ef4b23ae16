#include "ui/pages/benchmark_page.h"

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
      retry_(makeButton(tr("&Retry failed tests"))) {
    addWidget(setup_);
    addWidget(running_);
    addWidget(done_);
    QPushButton* again = makeButton(tr("&New run"), "primary");
    done_->addButton(retry_);
    done_->addButton(again);

    connect(setup_, &SetupView::startRequested, this, &BenchmarkPage::start);
    connect(&service, &BenchmarkService::runEnded, this, &BenchmarkPage::showResults);
    connect(done_, &ResultView::compareRequested, this, &BenchmarkPage::compareRequested);
    connect(retry_, &QPushButton::clicked, this, &BenchmarkPage::retryFailedTests);
    connect(again, &QPushButton::clicked, this, [this] { setCurrentWidget(setup_); });
}

void BenchmarkPage::start(const RunInfo& run) {
    running_->begin(run);
    setCurrentWidget(running_);
    running_->setFocus();  // and not Skip, where a second press of the key that started the run would land
    service_.start(run);
}

void BenchmarkPage::showResults(const RunRecord& run, const QString& error) {
    done_->setRun(run, error);
    retry_->setVisible(!failedPartOf(run).jobs.empty());
    setCurrentWidget(done_);
    if (isVisible()) done_->setFocus();
}

void BenchmarkPage::retryFailedTests() {
    const RunInfo& last = done_->run().info;
    start(prepareRun(failedPartOf(done_->run()), last.label, {.system = last.system, .devices = last.devices},
                     {.models = last.models}));
}

}  // namespace tensordyno
