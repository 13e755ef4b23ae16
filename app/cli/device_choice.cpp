#include "app/cli/device_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/cli/output.h"
#include "app/worker/discovery.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/spelling.h"
#include "engine/planning/default_route.h"
#include "engine/planning/survey.h"

namespace tensordyno {

DeviceChoice::DeviceChoice(Locations locations, std::vector<std::string> names)
    : locations_(std::move(locations)), names_(std::move(names)), inventory_(surveyMachine(locations_)) {
    for (std::string& name : names_) name = lowercase(name);
    selectDevices(names_, inventory_);
}

void DeviceChoice::settle(const Job& job) {
    if (names_.empty() || std::ranges::count(names_, "all") > 0) {
        // Only the vendor's own API has NCCL or RCCL, and all cards of a team should use the same.
        if (std::ranges::none_of(job.tests, &Test::together)) chooseRoutes(job);
        announceDefaults();
        return;
    }
    for (DeviceInfo& device : inventory_.devices) device.chosenBecause.reset();
    for (const Problem& problem : inventory_.problems) {
        const auto isOfItsApi = [&](const std::string& name) { return name.starts_with(problem.api); };
        if (problem.kind == ProblemKind::missingLibrary && std::ranges::any_of(names_, isOfItsApi))
            printNotice(problemText(problem));
    }
}

void DeviceChoice::chooseRoutes(const Job& job) {
    const auto announce = [](const DeviceInfo& route) {
        printNotice(fmt::format("Probing {}, {}, to find this GPU's fastest API ...", route.id, deviceTitle(route)));
    };
    std::vector<Precision> needed;
    needed.reserve(job.tests.size());
    for (const Test& test : job.tests) {
        if (suitsTraining(test.precision) || !(test.language || isMicrobenchmark(test.model)))
            needed.push_back(test.precision);
    }
    inventory_ =
        withBestRoutesFirst(inventory_, probeRoutes(locations_, inventory_, job, {.started = announce}), needed);
}

void DeviceChoice::announceDefaults() const {
    if (selection().cpuForWantOfGpu) {
        const auto cpu = std::ranges::find(inventory_.devices, DeviceKind::cpu, &DeviceInfo::kind);
        printNotice(cpu->chosenBecause ? "WARNING: " + *cpu->chosenBecause
                                       : "No GPU was found, so this runs on the CPU.");
    } else if (std::ranges::count(inventory_.problems, ProblemKind::unreachedCard, &Problem::kind) > 0) {
        printNotice("WARNING: A GPU of this machine cannot be used, and is left out.");
    }
    for (const std::string& line : problemLines(inventory_.problems)) printNotice(line);
    for (const DeviceInfo& device : inventory_.devices) {
        if (isGpu(device) && device.chosenBecause) printNotice(device.name + ": " + *device.chosenBecause);
        if (device.onlyByName && std::ranges::count(names_, device.id) == 0)
            printNotice(fmt::format("{}, {}, runs only when named: {}.", device.id, device.name, *device.onlyByName));
    }
}

}  // namespace tensordyno
