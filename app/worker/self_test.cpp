#include "app/worker/self_test.h"

#include <fmt/core.h>

#include <QElapsedTimer>

#include <algorithm>

namespace tensordyno {
namespace {

constexpr double plannedS = 150;  // a test ends only after the kernel that it is compiling
constexpr double longestS = 175;

std::vector<Job> selfTestJobs(const Inventory& inventory) {
    const auto isWanted = [](const DeviceInfo& device) { return isGpu(device) && !device.onlyByName; };
    const bool hasGpu = std::ranges::any_of(inventory.devices, isWanted);
    std::vector<Job> jobs;
    for (const DeviceInfo& device : inventory.devices) {
        if (hasGpu ? !isWanted(device) : isGpu(device)) continue;
        for (const Precision precision : device.precisions) {
            jobs.push_back(
                {.device = device.id, .tests = {{.model = std::string(selfTestModel), .precision = precision}}});
        }
    }
    return jobs;
}

}  // namespace

std::vector<Result> runSelfTests(const Locations& locations, const Inventory& inventory,
                                 const std::function<void(const std::string&)>& started, const CancelCheck& cancelled) {
    constexpr double silenceLimitS = 30;
    QElapsedTimer timer;
    timer.start();
    const auto seconds = [&] { return static_cast<double>(timer.elapsed()) / 1000; };
    std::vector<Job> jobs = selfTestJobs(inventory);
    std::vector<Result> results;
    for (Job& job : jobs) {
        job.tuningBudgetS = std::max(plannedS - seconds(), 1.0) / static_cast<double>(jobs.size() - results.size());
        job.silenceLimitS = silenceLimitS;
        superviseJob(
            locations, job,
            {.testStarted = [&] { started(fmt::format("{} in {}", job.device, nameOf(job.tests[0].precision))); },
             .progressed = [](const Event& /*unused*/) {},
             .testEnded = [&](Result result) { results.push_back(std::move(result)); },
             .cancelled = [&] { return cancelled() || seconds() > longestS; }});
    }
    return results;
}

}  // namespace tensordyno
