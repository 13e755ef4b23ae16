#include "engine/planning/rerun.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "engine/core/text.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/identity.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/suite.h"
#include "engine/planning/team_device.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

const DeviceInfo& presentForm(const DeviceInfo& earlier, const Inventory& inventory) {
    const DeviceInfo* found = nullptr;
    for (const DeviceInfo& device : inventory.devices) {
        if (isSameDevice(device, earlier) && (found == nullptr || device.id == earlier.id)) found = &device;
    }
    if (found != nullptr) return *found;
    const std::string place = placeOf(earlier);
    throw UsageError(fmt::format("the run used {}{}, which this machine does not have", deviceTitle(earlier),
                                 place.empty() ? "" : " at " + place));
}

void requireOneMachine(const RunInfo& run) {
    const auto usesMpi = [](const Job& job) { return job.team && job.team->launcher != Launcher::none; };
    if (std::ranges::any_of(run.request.jobs, usesMpi))
        throw UsageError("that run went through MPI; start it anew with --hosts, mpirun or srun");
}

}  // namespace

RunInfo prepareRunAgain(const RunInfo& earlier, const Inventory& inventory, Catalog catalog) {
    if (earlier.origin) throw UsageError("other software measured that run; start the same tests with run instead");
    requireOneMachine(earlier);
    RunRequest request = earlier.request;
    for (Job& job : request.jobs) {
        const DeviceInfo device = deviceOf(earlier, job.device);
        if (!job.team) {
            job.device = presentForm(device, inventory).id;
            continue;
        }
        job.team->members.clear();
        for (const DeviceInfo& member : device.members)
            job.team->members.push_back({.device = presentForm(member, inventory).id});
    }
    std::ranges::copy(earlier.models, std::back_inserter(catalog.models));  // only the run knows its files
    return prepareRun(std::move(request), earlier.label, inventory, catalog);
}

RunInfo prepareRunOn(const std::vector<std::string>& devices, const RunInfo& earlier, const Inventory& inventory,
                     Catalog catalog) {
    if (devices.empty()) throw UsageError("no device is chosen");
    if (std::ranges::any_of(earlier.request.jobs, [](const Job& job) { return job.team.has_value(); }))
        throw UsageError("that run used devices together; start it anew");
    std::ranges::copy(earlier.models, std::back_inserter(catalog.models));
    Job job = earlier.request.jobs.at(0);
    for (const Job& other : earlier.request.jobs | std::views::drop(1)) {
        if (other.device == job.device) std::ranges::copy(other.tests, std::back_inserter(job.tests));
    }
    const TestSelection checkup{.suite = std::string(checkupSuite)};
    std::vector jobs(devices.size(), job);
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        jobs[index].device = devices[index];
        const DeviceInfo& device = *std::ranges::find(inventory.devices, devices[index], &DeviceInfo::id);
        if (isCheckup(earlier))
            jobs[index].tests = testsForDevice(selectTests(checkup, catalog), device, checkup, catalog);
    }
    RunRequest request = earlier.request;
    request.jobs = arrangeJobs(jobs);
    return prepareRun(std::move(request), "", inventory, catalog);
}

RunRecord withFailuresReopened(RunRecord run) {
    for (Result& result : run.results) {
        if (canBeMadeUp(result)) result = reopened(result);
    }
    return run;
}

void requireResumable(const RunRecord& run, const Inventory& inventory) {
    if (!canResume(run)) {
        const bool hasEnded = run.info.state != RunState::running && !run.info.origin;
        throw UsageError(hasEnded && std::ranges::any_of(run.results, canBeMadeUp)
                             ? "this run has only failed tests left; use 'Retry failed tests', or resume --failed"
                             : "only a run of Tensordyno that has skipped or unfinished tests can be resumed; an "
                               "unsupported test is finished");
    }
    requireOneMachine(run.info);
    const auto refuseIf = [](bool changed, std::string_view subject) {
        if (changed) throw UsageError(fmt::format("{} has changed since that run; run it again instead", subject));
    };
    refuseIf(run.info.engine != engineVersion(), "Tensordyno's version");
    refuseIf(run.info.engineBuild != engineBuild(), "Tensordyno's engine");
    refuseIf(run.info.system.cpu != inventory.system.cpu, "the processor");
    for (const DeviceInfo& earlier : singleDevicesOf(run.info)) {
        const DeviceInfo& present = presentForm(earlier, inventory);
        refuseIf(present.id != earlier.id, "the order of the devices");
        refuseIf(present.driver != earlier.driver, "the driver of " + earlier.id);
        refuseIf(present.library != earlier.library || present.overrides != earlier.overrides ||
                     present.threads != earlier.threads,
                 "the set-up of " + earlier.id);
    }
}

}  // namespace tensordyno
