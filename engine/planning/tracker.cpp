#include "engine/planning/tracker.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/planning/checkup_plan.h"

namespace tensordyno {
namespace {

constexpr double typicalPreparationS = 5;
constexpr double typicalTeamS = 20;  // its members are also timed alone
constexpr double typicalLanguageS = 20;
constexpr double typicalPictureS = 60;
constexpr double typicalPassS = 0.2;
constexpr double typicalMicrobenchmarkS = 3;

/// Where in a test each phase starts, and then its end.
constexpr std::array phaseStarts{0.0, 0.04, 0.15, 0.35, 0.45, 0.5, 1.0};

}  // namespace

double expectedSeconds(const Test& test) {
    const PassRule& rule = test.rule;
    if (isMicrobenchmark(test.model)) return rule.durationS.value_or(0) + typicalMicrobenchmarkS;
    if (test.steps && test.size && !test.size->isSequence()) return typicalPictureS + rule.durationS.value_or(0);
    if (test.language || test.steps) return typicalLanguageS + rule.durationS.value_or(0);
    double measuringS = rule.timeLimitS;
    if (rule.method == Method::aiBenchmark) measuringS = aiBenchmarkPasses * typicalPassS;
    if (rule.method == Method::tfCnnBenchmarks) measuringS = (tfCnnWarmUpSteps + tfCnnTimedSteps) * typicalPassS;
    return (test.together ? typicalTeamS : typicalPreparationS) + rule.durationS.value_or(measuringS);
}

double expectedSeconds(const ScheduledTest& scheduled) {
    constexpr double slownessOfCpus = 5;  // where a pass cannot be cut short
    const Test& test = scheduled.test;
    const bool hasLongPasses =
        test.language || test.steps || test.id.starts_with("generative/") || test.id.starts_with("standard/");
    const bool isSlow = hasLongPasses && scheduled.device.starts_with("cpu") && !isSmallerWork(test.id);
    return expectedSeconds(test) * (isSlow ? slownessOfCpus : 1);
}

RunTracker::RunTracker(const RunRequest& request, std::span<const Result> earlier)
    : schedule_(scheduleOf(request)), expectedStartsS_{0}, setStartsS_{0} {
    const auto isDone = [&](std::size_t index) {
        return index < earlier.size() && earlier[index].status != Status::cancelled;
    };
    while (index_ + 1 < schedule_.size() && isDone(index_)) ++index_;
    const auto firstBurnIn = std::ranges::find_if(request.jobs, isBurnIn);
    for (const ScheduledTest& scheduled : schedule_) {
        const bool isBeside = scheduled.test.model == burnInName && firstBurnIn != request.jobs.end() &&
                              scheduled.device != firstBurnIn->device;
        const bool isOver = isDone(expectedStartsS_.size() - 1);
        const double seconds = isBeside ? typicalPassS : expectedSeconds(scheduled);
        expectedStartsS_.push_back(expectedStartsS_.back() + (isOver ? 0 : seconds));
        setStartsS_.push_back(setStartsS_.back() +
                              (isOver || isBeside ? 0 : scheduled.test.rule.durationS.value_or(0)));
    }
}

void RunTracker::startTest(std::size_t index, double elapsedS) {
    index_ = index;
    phase_ = Phase::planning;
    fractionOfTest_ = 0;
    const double guessedS = expectedStartsS_.at(index) - setStartsS_[index];
    const double tookS = elapsedS - setStartsS_[index];  // not positive if tests were skipped
    if (guessedS > 0 && tookS > 0) slowness_ = tookS / guessedS;
}

void RunTracker::advance(Phase phase, double fractionOfPhase) {
    phase_ = phase;
    const auto step = static_cast<std::size_t>(phase);
    const double reached =
        std::lerp(phaseStarts.at(step), phaseStarts.at(step + 1), std::clamp(fractionOfPhase, 0.0, 1.0));
    fractionOfTest_ = std::max(fractionOfTest_, reached);
}

double RunTracker::doneOf(const std::vector<double>& startsS) const {
    return schedule_.empty() ? 0 : std::lerp(startsS.at(index_), startsS.at(index_ + 1), fractionOfTest_);
}

double RunTracker::fraction() const {
    return schedule_.empty() ? 0 : doneOf(expectedStartsS_) / expectedStartsS_.back();
}

double RunTracker::secondsLeft() const {
    const double setS = setStartsS_.back() - doneOf(setStartsS_);
    const double guessedS = expectedStartsS_.back() - doneOf(expectedStartsS_) - setS;
    return setS + guessedS * slowness_;
}

}  // namespace tensordyno
