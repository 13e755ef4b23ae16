#include "engine/analysis/acceptance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/analysis/text/wording.h"
#include "engine/core/microbenchmark.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

using Faults = std::vector<std::string>;

std::string devicesText(std::int64_t count) { return fmt::format("{} device{}", count, count == 1 ? "" : "s"); }

void addCountFaults(Faults& faults, const DeviceCount& count) {
    if (count.expected && count.found != *count.expected) {
        faults.push_back(fmt::format("It has {}, and not the {} expected.", devicesText(count.found), *count.expected));
    } else if (count.found == 0) {
        faults.emplace_back("No GPU was found.");
    }
    for (const std::string& cause : count.unreached) faults.push_back(cause + ".");
}

/// Cards often outdo their board's generation, so that is held only against their siblings'.
void addLinkFaults(Faults& faults, const RunRecord& run) {
    for (const DeviceInfo& device : run.info.devices) {
        const std::optional<PcieLink> link = linkOf(run, device.id);
        if (!link) continue;
        if (link->width < link->cardWidth)
            faults.push_back(fmt::format("{} has {} of its {} PCIe lanes.", device.id, link->width, link->cardWidth));
        const auto sibling = std::ranges::find_if(run.info.devices, [&](const DeviceInfo& other) {
            return other.name == device.name && linkOf(run, other.id).value_or(*link).generation > link->generation;
        });
        if (sibling != run.info.devices.end()) {
            faults.push_back(
                fmt::format("{} is on PCIe {}.0, below its sibling {}.", device.id, link->generation, sibling->id));
        }
    }
}

void addTestFaults(Faults& faults, const RunRecord& run) {
    for (const DeviceInfo& device : run.info.devices) {
        const auto failed = [&](const Result& result) {
            return result.device == device.id && wentWrong(result.status);
        };
        const auto first = std::ranges::find_if(run.results, failed);
        if (first == run.results.end()) continue;
        const auto others = std::ranges::count_if(run.results, failed) - 1;
        faults.push_back(fmt::format("{} {} ended as {}{}.", workTitle(run.info, *first), placeText(device.id),
                                     nameOf(first->status),
                                     others > 0 ? fmt::format(", and {} more failed", others) : ""));
    }
}

/// Whether the run was given every test of the suite, however long each was to take.
bool hasWholeSuite(const RunRequest& request) {
    std::set<std::string> given;
    for (const Job& job : request.jobs) {
        for (const Test& test : job.tests) given.insert(test.id);
    }
    return std::ranges::all_of(findSuite(acceptanceSuite).tests,
                               [&](const Test& test) { return given.contains(test.id); });
}

}  // namespace

DeviceCount countDevices(const Inventory& inventory, const std::vector<std::string>& chosen,
                         std::optional<std::int64_t> expected) {
    std::set<std::string> gpus;
    for (const DeviceInfo& device : inventory.devices) {
        if (isGpu(device) && std::ranges::count(chosen, device.id) > 0) gpus.insert(device.physical);
    }
    DeviceCount count{std::ssize(gpus), expected};
    for (const Problem& problem : inventory.problems) {
        if (problem.kind == ProblemKind::unreachedCard) count.unreached.push_back(problem.cause);
    }
    return count;
}

DeviceVerdict judgeAcceptance(const RunRecord& run, const std::vector<DeviceVerdict>& ofDevices) {
    const DeviceCount& count = run.info.request.deviceCount.value();
    Faults faults;
    addCountFaults(faults, count);
    addLinkFaults(faults, run);
    addTestFaults(faults, run);
    for (const DeviceVerdict& own : ofDevices) {
        if (!own.passes.value_or(true)) faults.push_back(fmt::format("{} failed its {}.", own.device, own.suite));
    }
    DeviceVerdict verdict{.device = std::string(wholeMachine), .suite = std::string(acceptanceSuite)};
    const bool isWhole = run.results.size() == scheduleOf(run.info.request).size() &&
                         std::ranges::none_of(run.results, isFailure, &Result::status);
    if (!faults.empty()) {
        verdict.passes = false;
        verdict.reason = fmt::to_string(fmt::join(faults, " "));
    } else if (!hasWholeSuite(run.info.request)) {
        verdict.reason = "Only a part of the suite was run.";
    } else if (isWhole) {
        verdict.passes = true;
        verdict.reason = fmt::format("It has {}{}, and no test found a fault.", devicesText(count.found),
                                     count.expected ? ", as expected" : "");
    } else {
        verdict.reason = "Not every test has run.";
    }
    return verdict;
}

std::optional<PcieLink> linkOf(const RunRecord& run, const std::string& device) {
    // A link slows down, and may narrow, while it is idle. Only a transfer is sure to keep it busy.
    const auto trustIn = [](const Result& result) {
        const bool isTransfer = isOneOf<microbenchmark::Transfer>(microbenchmarkNamed(result.work.model));
        return std::tuple(isTransfer, result.link->generation, isTransfer ? 0 : result.link->width);
    };
    const Result* best = nullptr;
    for (const Result& result : run.results) {
        if (result.device == device && result.link && (best == nullptr || trustIn(result) > trustIn(*best)))
            best = &result;
    }
    return best != nullptr ? best->link : std::nullopt;
}

}  // namespace tensordyno
