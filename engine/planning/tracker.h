#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

/// A first guess at how long a test takes, preparation included.
double expectedSeconds(const Test& test);
double expectedSeconds(const ScheduledTest& scheduled);

/// Follows a run's events, for progress bars: which test, which phase, how far, how long yet.
class RunTracker {
public:
    /// A resumed run has `earlier` results, and does only the tests that those lack.
    explicit RunTracker(const RunRequest& request = {}, std::span<const Result> earlier = {});

    void startTest(std::size_t index, double elapsedS);
    void advance(Phase phase, double fractionOfPhase);

    [[nodiscard]] const std::vector<ScheduledTest>& schedule() const { return schedule_; }
    [[nodiscard]] std::size_t index() const { return index_; }
    [[nodiscard]] Phase phase() const { return phase_; }

    /// Of the whole run. It never goes back.
    [[nodiscard]] double fraction() const;

    /// The first guess, corrected by how long the finished tests really took. A set duration needs no correction.
    [[nodiscard]] double secondsLeft() const;

private:
    [[nodiscard]] double doneOf(const std::vector<double>& startsS) const;

    std::vector<ScheduledTest> schedule_;
    std::vector<double> expectedStartsS_;  ///< of each test, and then of the end
    std::vector<double> setStartsS_;       ///< the same, counting only set durations
    std::size_t index_ = 0;
    Phase phase_ = Phase::planning;
    double fractionOfTest_ = 0;
    double slowness_ = 1;
};

}  // namespace tensordyno
