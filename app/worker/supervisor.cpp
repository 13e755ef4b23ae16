#include "app/worker/supervisor.h"

#include <fmt/format.h>

#include <QFileInfo>
#include <QScopeGuard>

#include <QElapsedTimer>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <optional>
#include <span>
#include <utility>

namespace tensordyno {
namespace {

Event nextAnswer(RunnerProcess& runner, const CancelCheck& cancelled, const EventHandler& progressed) {
    for (;;) {
        Event event = runner.nextEvent(cancelled);
        const bool isAside = std::holds_alternative<Progress>(event) || std::holds_alternative<Sample>(event) ||
                             std::holds_alternative<Reading>(event);
        if (!isAside) return event;
        progressed(event);
    }
}

Result nextResult(RunnerProcess& runner, const JobWatcher& watcher) {
    Event answer = nextAnswer(runner, watcher.cancelled, watcher.progressed);
    if (auto* result = std::get_if<Result>(&answer)) return std::move(*result);
    const auto* refusal = std::get_if<Refusal>(&answer);
    throw RunnerLost(Status::crashed, "The runner could not use the device: " +
                                          (refusal != nullptr ? refusal->reason : "it answered another question."));
}

/// The runners that one test has lost while they tried a kernel.
class Deaths {
public:
    /// Whether another runner may get further.
    bool add(const std::string& trial, bool wasReset) {
        constexpr int untilLeftOut = 2;
        constexpr int mostDeaths = 60;  // enough for a compiler that crashes on a whole family of tilings
        constexpr int mostResets = 6;   // each may have frozen the desktop
        ++count_;
        last_ = trial;
        resets_ += wasReset ? 1 : 0;
        return ++byTrial_[trial] <= untilLeftOut && count_ <= mostDeaths && resets_ <= mostResets;
    }

    bool any() const { return count_ > 0; }

    void noteIn(Result& result) const {
        if (!any()) return;
        result.notes.push_back(fmt::format(
            "The driver crashed or hung {} while kernels were tried, last in {}. A newer driver may be faster; "
            "'doctor --report FILE' writes a report for a bug.",
            count_ == 1 ? "once" : fmt::format("{} times", count_), last_));
    }

private:
    std::map<std::string, int> byTrial_;
    std::string last_;
    int count_ = 0;
    int resets_ = 0;
};

/// A self-test that starts again must still end in its time.
Job withTimeSpent(Job job, const QElapsedTimer& timer) {
    if (job.tests.front().model == selfTestModel && job.tuningBudgetS)
        job.tuningBudgetS = std::max(*job.tuningBudgetS - static_cast<double>(timer.elapsed()) / 1000, 0.0);
    return job;
}

/// Does the first of the job's tests, on `runner` if there is one; leaves none if it cannot do the next.
Result runFirstTest(std::optional<RunnerProcess>& runner, const QString& program, const Job& job,
                    const JobWatcher& watcher) {
    QElapsedTimer timer;
    timer.start();
    for (Deaths deaths;;) {
        Result result;
        bool hasAnswered = false;
        try {
            watcher.requireWanted();
            if (!runner) runner.emplace(program, deaths.any() ? withTimeSpent(job, timer) : job);
            result = nextResult(*runner, watcher);
            hasAnswered = true;
        } catch (const RunnerLost& lost) {
            result = lost.resultOf(job.tests.front(), job.device);
        }
        const bool hasDied = result.status == Status::crashed || result.status == Status::timedOut;
        const bool triesAgain = hasDied && runner && !runner->trial().empty() &&
                                deaths.add(runner->trial(), hasAnswered || result.status == Status::timedOut);
        if (!hasAnswered || triesAgain) runner.reset();
        if (triesAgain) continue;
        deaths.noteIn(result);
        return result;
    }
}

}  // namespace

void superviseJob(const Locations& locations, Job job, const JobWatcher& watcher) {
    job.cacheDirectory = locations.cache.toStdString();
    std::optional<RunnerProcess> runner;
    while (!job.tests.empty()) {
        watcher.testStarted();
        Result result = runFirstTest(runner, locations.runner, job, watcher);
        job.tests.erase(job.tests.begin());
        const bool runnerIsDone = job.tests.empty() || result.status == Status::crashed;  // it lost its device
        watcher.testEnded(std::move(result));
        if (runner && runnerIsDone) {
            runner->letFinish();
            runner.reset();
        }
    }
}

void superviseAtOnce(const Locations& locations, std::vector<Job> jobs, const JobWatcher& watcher) {
    if (jobs.empty()) return;
    std::atomic<std::size_t> cancelledTests = 0;  // of each job's, from its first
    const auto superviseQuietly = [&](const Job& job) {
        std::vector<Result> results;
        superviseJob(locations, job,
                     {.testStarted = [] {},
                      .progressed = [](const Event& /*unused*/) {},
                      .testEnded = [&](Result result) { results.push_back(std::move(result)); },
                      .cancelled = [&] { return results.size() < cancelledTests; }});
        return results;
    };
    std::vector<std::future<std::vector<Result>>> others;
    const auto cancelOthers = qScopeGuard([&] { cancelledTests = SIZE_MAX; });  // before their futures wait for them
    for (const Job& job : std::span(jobs).subspan(1))
        others.push_back(std::async(std::launch::async, superviseQuietly, job));

    std::size_t ended = 0;
    JobWatcher first = watcher;
    first.testEnded = [&](Result result) {
        ++ended;
        if (result.status == Status::cancelled) cancelledTests = ended;
        watcher.testEnded(std::move(result));
    };
    superviseJob(locations, jobs.front(), first);
    for (std::future<std::vector<Result>>& other : others) {
        watcher.testStarted();
        while (other.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
            if (watcher.cancelled()) cancelledTests = SIZE_MAX;
        }
        bool isAnnounced = true;
        for (Result& result : other.get()) {
            if (!std::exchange(isAnnounced, false)) watcher.testStarted();
            watcher.testEnded(std::move(result));
        }
    }
}

std::vector<Event> askRunner(const Locations& locations, Job job, const CancelCheck& cancelled) {
    job.cacheDirectory = locations.cache.toStdString();
    RunnerProcess runner(locations.runner, job);
    std::vector<Event> answers;
    while (answers.size() < std::max<std::size_t>(1, job.tests.size())) {
        answers.push_back(nextAnswer(runner, cancelled, [](const Event& /*unused*/) {}));
        if (const auto* refusal = std::get_if<Refusal>(&answers.back())) throw UsageError(refusal->reason);
    }
    runner.letFinish();
    return answers;
}

ModelInfo openModelFile(const Locations& locations, ModelFile file, const CancelCheck& cancelled) {
    const auto anchor = [](std::string& path) {
        path = QFileInfo(QString::fromStdString(path)).absoluteFilePath().toStdString();
    };
    anchor(file.path);
    for (InputValues& input : file.settings.values) {
        if (!input.number) anchor(input.path);
    }
    const Job job{.kind = JobKind::models, .modelFiles = {file}};
    return askRunnerFor<Catalog>(locations, job, cancelled).front().models.at(0);
}

}  // namespace tensordyno
