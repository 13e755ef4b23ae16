#pragma once

#include <optional>
#include <span>

#include "app/worker/device_claims.h"
#include "engine/core/run.h"

namespace tensordyno {

class History;

/// Completes a run's results as they arrive, and saves them. Throws a DatabaseError, having kept the result in the run.
class RunKeeper {
public:
    RunKeeper(History& history, RunRecord& run, QString cacheFolder);

    /// The jobs that run next, all at once.
    void beginJobs(std::span<const Job> jobs, std::int64_t repeat);

    /// True if this is the first of those jobs' tests to find its hardware in other hands too.
    bool beginTest();

    /// Returns the result as the run now has it.
    const Result& endTest(Result result);

    /// The place in the schedule of the test that is going, or comes next.
    [[nodiscard]] std::size_t index() const {
        return ended_ < pending_.size() ? pending_[ended_] : run_.results.size();
    }

    /// After a stop, thousands of tests may be cancelled. They wait for `finish`, and share one transaction.
    void hurry() { isHurried_ = true; }
    void finish();

private:
    void save();

    History& history_;
    RunRecord& run_;
    QString cacheFolder_;
    std::vector<std::size_t> pending_;
    std::size_t ended_ = 0;  ///< of those
    std::size_t saved_;
    std::int64_t repeat_ = 0;
    std::optional<DeviceClaims> claims_;
    bool beganShared_ = false;
    bool hasWarned_ = false;
    bool isHurried_ = false;
};

/// Writes the results of a run that its history could not take to another place, and says where or why not.
QString rescueResults(const RunRecord& run);

}  // namespace tensordyno
