#include "app/worker/worker.h"

#include <algorithm>
#include <span>
#include <utility>

#include "app/worker/discovery.h"
#include "app/worker/intake.h"
#include "app/worker/run_keeper.h"
#include "app/worker/self_test.h"
#include "app/worker/team_supervisor.h"
#include "app/worker/wakefulness.h"
#include "db/history.h"
#include "engine/analysis/qualifiers.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/default_route.h"
#include "engine/planning/selection.h"

namespace tensordyno {
namespace {

/// One round's jobs, with only the pending tests. `index` counts through the schedule.
std::vector<Job> pendingJobs(std::vector<Job> jobs, const std::vector<std::size_t>& pending, std::size_t& index) {
    for (Job& job : jobs) {
        for (Test& test : std::exchange(job.tests, {})) {
            if (std::ranges::binary_search(pending, index++)) job.tests.push_back(std::move(test));
        }
    }
    std::erase_if(jobs, [](const Job& job) { return job.tests.empty(); });
    return jobs;
}

}  // namespace

Worker::Worker(Locations locations, Ranks* launched) : locations_(std::move(locations)), launched_(launched) {
    inbox_.moveToThread(&thread_);
    thread_.start();
}

Worker::~Worker() {
    quitting_ = true;
    stopping_ = true;
    ++fitGeneration_;
    ++probeGeneration_;
    ++describeGeneration_;
    ++selfTestGeneration_;
    thread_.quit();
    thread_.wait();
}

void Worker::post(std::function<void()> request) { QMetaObject::invokeMethod(&inbox_, std::move(request)); }

void Worker::discover() {
    post([this] {
        const CancelCheck cancelled = [this] { return quitting_.load(); };
        try {
            Catalog catalog = askRunnerFor<Catalog>(locations_, Job{.kind = JobKind::models}, cancelled).front();
            for (const ModelInfo& model : openedModels_) addModel(catalog, model);
            emit discovered(catalog, surveyMachine(locations_, cancelled));
        } catch (const std::exception& error) {
            emit discoveryFailed(error.what());
        }
    });
}

void Worker::offerModels(std::vector<ModelInfo> models) {
    post([this, models = std::move(models)] { openedModels_ = models; });
}

void Worker::probe(Inventory inventory) {
    post([this, inventory = std::move(inventory), generation = ++probeGeneration_] {
        const CancelCheck overtaken = [&] { return generation != probeGeneration_; };
        const std::vector<Result> probes = probeRoutes(locations_, inventory, {}, {.cancelled = overtaken});
        if (!overtaken()) emit probed(withBestRoutesFirst(inventory, probes));
    });
}

void Worker::checkFit(std::vector<Job> jobs) {
    post([this, jobs = std::move(jobs), generation = ++fitGeneration_] {
        for (const Job& job : jobs) checkFitNow(job, generation);
    });
}

void Worker::checkFitNow(const Job& job, int generation) {
    const CancelCheck overtaken = [&] { return generation != fitGeneration_; };
    if (overtaken() || job.team) return;
    Job question = job;
    question.kind = JobKind::fit;
    try {
        emit fitChecked(job, askRunnerFor<Fit>(locations_, question, overtaken));
    } catch (const std::exception& error) {
        // The check is only advice. A device that cannot answer it fails its tests with the reason.
        if (!overtaken()) qWarning("Could not check the memory of %s: %s", job.device.c_str(), error.what());
    }
}

void Worker::describe(Test test) {
    post([this, test = std::move(test), generation = ++describeGeneration_] {
        const CancelCheck overtaken = [&] { return generation != describeGeneration_; };
        if (overtaken()) return;
        try {
            const Job job{.kind = JobKind::describe, .tests = {test}};
            emit described(test, askRunnerFor<Description>(locations_, job, overtaken).front());
        } catch (const std::exception& error) {
            if (!overtaken()) emit describeFailed(test, error.what());
        }
    });
}

void Worker::openModel(ModelFile file) {
    post([this, file = std::move(file)] {
        try {
            openedModels_.push_back(openModelFile(locations_, file, [this] { return quitting_.load(); }));
            emit modelOpened(openedModels_.back());
        } catch (const std::exception& error) {
            emit modelRefused(error.what(), file);
        }
    });
}

void Worker::selfTest(Inventory inventory) {
    post([this, inventory = std::move(inventory), generation = ++selfTestGeneration_] {
        const auto started = [this](const std::string& what) { emit selfTestProgressed(QString::fromStdString(what)); };
        emit selfTested(
            runSelfTests(locations_, inventory, started, [&] { return generation != selfTestGeneration_; }));
    });
}

void Worker::start(RunInfo run) {
    ++selfTestGeneration_;
    ++fitGeneration_;
    ++probeGeneration_;
    stopping_ = false;
    skipped_ = noTest;
    post([this, run = std::move(run)] { runNow(run); });
}

void Worker::skip(std::size_t index) { skipped_ = index; }

void Worker::stop() { stopping_ = true; }

void Worker::runNow(RunInfo info) {
    RunRecord run{.info = std::move(info)};
    QString failure;
    if (launched_ != nullptr) launched_->moveToThread(&thread_);
    try {
        History history(locations_.history);
        if (run.info.id.empty() && isCheckup(run.info))
            run.info.facts = gatherFacts(locations_, run.info, [this] { return quitting_.load(); });
        const bool isNew = run.info.id.empty();
        run = isNew ? RunRecord{.info = history.beginRun(run.info)} : history.resumeRun(run.info.id);
        if (isNew) history.recogniseCards(run.info);
        const Wakefulness awake;
        runJobs(history, run);
        run.related = history.resultsRelatedTo(run);
    } catch (const std::exception& error) {
        run.info.state = RunState::interrupted;
        const QString path = QDir::toNativeSeparators(locations_.history);
        failure = run.results.empty() ? tr("The run cannot be saved in '%1': %2.").arg(path, error.what())
                                      : tr("The run ended because it could not be saved in '%1': %2. %3")
                                            .arg(path, error.what(), rescueResults(run));
    }
    if (launched_ != nullptr) launched_->moveToThread(nullptr);
    emit runEnded(run, failure);
}

void Worker::runJobs(History& history, RunRecord& run) {
    RunKeeper keeper(history, run, locations_.cache);
    const auto begin = [&] {
        emit testStarted(keeper.index());
        if (keeper.beginTest()) emit warned(sharedDeviceNote);
    };
    const auto forward = [this](const Event& event) {
        if (const auto* progress = std::get_if<Progress>(&event)) emit progressed(*progress);
        if (const auto* sample = std::get_if<Sample>(&event)) emit sampled(*sample);
        if (const auto* reading = std::get_if<Reading>(&event)) emit sensed(*reading);
    };
    const auto end = [&](Result result) {
        if (stopping_) keeper.hurry();
        emit testEnded(keeper.endTest(std::move(result)));
    };
    const JobWatcher watcher{.testStarted = begin, .progressed = forward, .testEnded = end, .cancelled = [&] {
                                 return stopping_ || skipped_ == keeper.index();
                             }};
    const std::vector<std::size_t> pending = pendingTestsOf(run);
    std::size_t index = 0;
    for (std::int64_t repeat = 0; repeat < run.info.request.repeats; ++repeat) {
        const std::vector<Job> jobs = pendingJobs(run.info.request.jobs, pending, index);
        const auto burnIns = std::find_if_not(jobs.rbegin(), jobs.rend(), isBurnIn).base();
        for (const Job& job : std::span(jobs.begin(), burnIns)) {
            keeper.beginJobs({&job, 1}, repeat);
            job.team ? superviseTeam(locations_, job, watcher, launched_) : superviseJob(locations_, job, watcher);
        }
        keeper.beginJobs({burnIns, jobs.end()}, repeat);
        superviseAtOnce(locations_, {burnIns, jobs.end()}, watcher);
    }
    keeper.finish();
}

}  // namespace tensordyno
