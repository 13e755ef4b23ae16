// Jobs, done by runners. These calls block.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "app/worker/runner_process.h"
#include "db/files.h"

namespace tensordyno {

using EventHandler = std::function<void(const Event&)>;

/// Follows a run job. `cancelled` is about the test that was started last.
struct JobWatcher {
    std::function<void()> testStarted;
    EventHandler progressed;  ///< gets the Progress, Sample and Reading events
    std::function<void(Result)> testEnded;
    CancelCheck cancelled;

    void requireWanted() const {
        if (cancelled()) throw RunnerLost(Status::cancelled, "The run was stopped before this test.");
    }
};

/// Gives every test of the job exactly one result, in order, whatever becomes of the runners.
/// A test whose runner dies while it tries a kernel is started again, and in the end does without that kernel.
void superviseJob(const Locations& locations, Job job, const JobWatcher& watcher);

/// The same for jobs that all run at once. The watcher is called on this thread, and hears of them as if they ran one
/// after another; of all but the first, only the results. Cancelling a test cancels those beside it.
void superviseAtOnce(const Locations& locations, std::vector<Job> jobs, const JobWatcher& watcher);

/// For the other kinds of job: the answers, one per test or else just one.
/// Throws a UsageError if the runner refuses the job, and RunnerLost if it does not finish it.
std::vector<Event> askRunner(const Locations& locations, Job job, const CancelCheck& cancelled = [] { return false; });

/// Has a runner read a user's model, and throws as askRunner does.
ModelInfo openModelFile(
    const Locations& locations, ModelFile file, const CancelCheck& cancelled = [] { return false; });

template <class Answer, class... Arguments>
std::vector<Answer> askRunnerFor(const Arguments&... arguments) {
    std::vector<Answer> answers;
    for (Event& event : askRunner(arguments...)) answers.push_back(std::get<Answer>(std::move(event)));
    return answers;
}

}  // namespace tensordyno
