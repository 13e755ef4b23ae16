#include "engine/core/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/core/microbenchmark.h"

namespace tensordyno {

Vocabulary vocabularyOf(RunState /*unused*/) {
    static constexpr std::array<std::string_view, 4> words{"running", "finished", "stopped", "interrupted"};
    return {.subject = "run state", .words = words};
}

Vocabulary vocabularyOf(ScoreFormula /*unused*/) {
    static constexpr std::array<std::string_view, 2> words{"ai-benchmark", "compute-rate"};
    return {.subject = "score formula", .words = words};
}

std::int64_t countTests(const RunRequest& request) {
    std::int64_t tests = 0;
    for (const Job& job : request.jobs) tests += std::ssize(job.tests) * request.repeats;
    return tests;
}

std::vector<ScheduledTest> scheduleOf(const RunRequest& request) {
    std::vector<ScheduledTest> schedule;
    for (std::int64_t repeat = 0; repeat < request.repeats; ++repeat) {
        for (const Job& job : request.jobs) {
            for (const Test& test : job.tests)
                schedule.push_back({.device = job.device, .test = test, .repeat = repeat});
        }
    }
    return schedule;
}

bool isBurnIn(const Job& job) {
    return std::ranges::count(job.tests, burnInName, &Test::model) == std::ssize(job.tests);
}

DeviceInfo deviceOf(const RunInfo& run, const std::string& id) {
    const auto found = std::ranges::find(run.devices, id, &DeviceInfo::id);
    return found == run.devices.end() ? DeviceInfo{.id = id, .name = id} : *found;
}

ModelInfo modelOf(const RunInfo& run, const std::string& name) {
    if (const std::optional<Microbenchmark> work = microbenchmarkNamed(name)) return infoOf(*work);
    const auto found = std::ranges::find(run.models, name, &ModelInfo::name);
    return found == run.models.end() ? ModelInfo{.name = name, .title = name} : *found;
}

std::string unitOf(const RunInfo& run, const std::string& model, Precision precision) {
    return precision == Precision::int8 && isMicrobenchmark(model) ? "TOP/s" : modelOf(run, model).unit;
}

bool isAllMicrobenchmarks(const RunRecord& run) {
    return !run.results.empty() &&
           std::ranges::all_of(run.results, [](const Result& result) { return isMicrobenchmark(result.work.model); });
}

bool canBeMadeUp(const Result& result) {
    return wentWrong(result.status) && result.work.model != burnInName && result.work.method != Method::learning &&
           !result.test.starts_with("checkup/") && !result.test.starts_with("acceptance/");
}

std::vector<std::string> earlierFailuresOf(const Result& result) {
    std::vector<std::string> notes = result.notes;
    std::erase_if(notes, [](const std::string& note) { return !note.starts_with(earlierFailureLead); });
    return notes;
}

Result reopened(Result failure) {
    failure.notes = earlierFailuresOf(failure);
    failure.notes.push_back(
        fmt::format("{}{}: {}", earlierFailureLead, nameOf(failure.status), failure.reason.value_or("")));
    failure.status = Status::cancelled;
    failure.reason = "It has not been made up yet.";
    return failure;
}

std::vector<std::size_t> pendingTestsOf(const RunRecord& run) {
    std::vector<std::size_t> pending;
    const auto planned = static_cast<std::size_t>(countTests(run.info.request));
    for (std::size_t index = 0; index < planned; ++index) {
        if (index >= run.results.size() || run.results[index].status == Status::cancelled) pending.push_back(index);
    }
    return pending;
}

bool canResume(const RunRecord& run) {
    return run.info.state != RunState::running && !run.info.origin && !pendingTestsOf(run).empty();
}

std::size_t resultsKeptOnResuming(const RunRecord& run) {
    std::size_t kept = run.results.size();
    while (kept > 0 && run.results[kept - 1].status == Status::cancelled &&
           earlierFailuresOf(run.results[kept - 1]).empty())
        --kept;
    return kept;
}

}  // namespace tensordyno
