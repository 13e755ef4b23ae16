#include "engine/analysis/text/system_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/analysis/text/wording.h"
#include "engine/core/text.h"
#include "engine/planning/survey.h"

namespace tensordyno {
namespace {

std::vector<Problem> problemsOf(const std::string& api, const Inventory& inventory) {
    std::vector<Problem> problems;
    std::ranges::copy_if(inventory.problems, std::back_inserter(problems),
                         [&](const Problem& problem) { return problem.api == api && matters(problem); });
    return problems;
}

SystemSection hostSection(const Inventory& inventory) {
    const SystemInfo& system = inventory.system;
    SystemSection section{
        .heading = fmt::format("Tensordyno {} on {}{}", engineTitle(engineVersion(), engineBuild()), system.os,
                               inventory.inContainer ? ", in a container" : ""),
        .lines = {dotted({system.cpu, deviceDetails({.memoryBytes = system.memoryBytes, .threads = system.threads})})},
        .problems = problemsOf("", inventory)};
    for (const PciCard& card : inventory.cards) {
        section.lines.push_back(
            fmt::format("{} GPU at {}, {}", makerTitle(card.maker), card.pciAddress,
                        card.kernelDriver.empty() ? "with no kernel driver" : "run by " + card.kernelDriver));
    }
    return section;
}

SystemSection apiSection(const std::string& api, const Inventory& inventory) {
    const auto idle = std::ranges::find_if(
        inventory.problems, [&](const Problem& problem) { return problem.api == api && !matters(problem); });
    const auto found = std::ranges::count(inventory.devices, api, &DeviceInfo::api);
    const std::string count = found == 0 ? "no device" : fmt::format("{} device{}", found, found == 1 ? "" : "s");
    SystemSection section{
        .heading = fmt::format("{}: {}", apiTitle(api),
                               idle == inventory.problems.end() ? count : "not needed, since " + idle->cause),
        .problems = problemsOf(api, inventory)};
    for (const Component& component : inventory.components) {
        if (component.api == api)
            section.lines.push_back(fmt::format("{}  {}  {}", component.name, component.version, component.file));
    }
    for (const DeviceInfo& device : inventory.devices) {
        if (device.api != api) continue;
        section.lines.push_back(fmt::format("{}  {} · {}", device.id, deviceTitle(device), deviceDetails(device)));
        if (device.onlyByName) section.lines.push_back(fmt::format("  Runs only when named: {}.", *device.onlyByName));
    }
    return section;
}

}  // namespace

std::vector<SystemSection> systemSections(const Inventory& inventory) {
    std::vector sections{hostSection(inventory)};
    for (const std::string_view api : apiNames) sections.push_back(apiSection(std::string(api), inventory));
    return sections;
}

std::vector<std::string> systemReport(const Inventory& inventory) {
    std::vector<std::string> lines;
    for (const SystemSection& section : systemSections(inventory)) {
        if (!lines.empty()) lines.emplace_back();
        lines.push_back(section.heading);
        for (const std::string& line : section.lines) lines.push_back("  " + line);
        for (const Problem& problem : section.problems)
            lines.insert(lines.end(), {"  Problem: " + problem.cause, "  Remedy:  " + problem.remedy});
    }
    if (std::ranges::none_of(inventory.problems, matters)) lines.insert(lines.end(), {"", "No problems were found."});
    return lines;
}

}  // namespace tensordyno
