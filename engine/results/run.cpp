#include "engine/results/run.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <utility>

#include "engine/results/exercise.h"
#include "engine/results/suite.h"
#include "engine/results/team.h"
#include "engine/results/verdict.h"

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

RunInfo prepareRun(RunRequest request, std::string label, const Inventory& inventory, const Catalog& catalog) {
    RunInfo run{.label = std::move(label),
                .engine = std::string(engineVersion()),
                .system = inventory.system,
                .hosts = inventory.hosts,
                .engineBuild = std::string(engineBuild())};
    std::set<std::string> models;
    std::set<std::string> suites;
    for (const Job& job : request.jobs) {
        if (job.team) {
            run.devices.push_back(describeTeam(*job.team, inventory));
        } else if (std::ranges::count(run.devices, job.device, &DeviceInfo::id) == 0) {
            std::ranges::copy_if(inventory.devices, std::back_inserter(run.devices),
                                 [&](const DeviceInfo& device) { return device.id == job.device; });
        }
        for (const Test& test : job.tests) {
            models.insert(test.model);
            suites.insert(test.id.substr(0, test.id.find('/')));
        }
    }
    for (const Suite& suite : allSuites()) {
        if (suite.scoring && suites.contains(suite.name)) run.scoring.push_back(*suite.scoring);
    }
    for (const ModelInfo& model : catalog.models) {
        if (models.erase(model.name) > 0) run.models.push_back(model);
    }
    run.request = std::move(request);
    return run;
}

DeviceInfo deviceOf(const RunInfo& run, const std::string& id) {
    const auto found = std::ranges::find(run.devices, id, &DeviceInfo::id);
    return found == run.devices.end() ? DeviceInfo{.id = id, .name = id} : *found;
}

ModelInfo modelOf(const RunInfo& run, const std::string& name) {
    if (const std::optional<Exercise> work = exerciseNamed(name)) return infoOf(*work);
    const auto found = std::ranges::find(run.models, name, &ModelInfo::name);
    return found == run.models.end() ? ModelInfo{.name = name, .title = name} : *found;
}

std::string unitOf(const RunInfo& run, const std::string& model, Precision precision) {
    return precision == Precision::int8 ? "TOP/s" : modelOf(run, model).unit;
}

bool isAllExercises(const RunRecord& run) {
    return !run.results.empty() && std::ranges::all_of(run.results, isExercise, &Result::model);
}

bool succeeded(const RunRecord& run) {
    return run.info.state == RunState::finished && std::ranges::count(run.results, Status::ok, &Result::status) > 0 &&
           std::ranges::none_of(run.results, isFailure, &Result::status) && overallVerdict(run).value_or(true);
}

RunRequest failedPartOf(const RunRecord& run) {
    const std::vector<ScheduledTest> schedule = scheduleOf(run.info.request);
    const auto failed = [&](const std::string& device, const Test& test) {
        for (std::size_t index = 0; index < std::min(schedule.size(), run.results.size()); ++index) {
            const ScheduledTest& scheduled = schedule[index];
            if (isFailure(run.results[index].status) && scheduled.device == device && scheduled.test == test)
                return true;
        }
        return false;
    };
    RunRequest request;
    for (Job job : run.info.request.jobs) {
        std::erase_if(job.tests, [&](const Test& test) { return !failed(job.device, test); });
        if (!job.tests.empty()) request.jobs.push_back(std::move(job));
    }
    return request;
}

bool canResume(const RunRecord& run) {
    const bool cutShort = run.info.state == RunState::interrupted || run.info.state == RunState::stopped;
    return cutShort && !run.info.origin && resultsKeptOnResuming(run) < scheduleOf(run.info.request).size();
}

std::size_t resultsKeptOnResuming(const RunRecord& run) {
    std::size_t kept = run.results.size();
    while (kept > 0 && run.results[kept - 1].status == Status::cancelled) --kept;
    return kept;
}

}  // namespace tensordyno
