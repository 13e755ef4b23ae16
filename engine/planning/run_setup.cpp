#include "engine/planning/run_setup.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "engine/planning/suite.h"
#include "engine/planning/team_device.h"

namespace tensordyno {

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

}  // namespace tensordyno
