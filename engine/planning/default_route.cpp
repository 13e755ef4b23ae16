#include "engine/planning/default_route.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "engine/core/text.h"
#include "engine/planning/selection.h"

namespace tensordyno {
namespace {

struct Contestant {
    DeviceInfo route;
    Result probe;
    bool hasPrecisions = true;
};

auto meritOf(const Contestant& each) {
    return std::tuple(each.probe.status == Status::ok, each.hasPrecisions, !each.route.layered,
                      each.probe.measurement.throughput.value_or(0));
}

bool needsProbe(const std::vector<DeviceInfo>& routes) {
    return routes.size() > 1 && isGpu(routes.front()) && !routes.front().onlyByName;
}

std::string standingOf(const Contestant& each) {
    const std::string name = fmt::format("{} ({})", apiTitle(each.route.api), each.route.id);
    if (each.probe.status != Status::ok) {
        std::string reason = each.probe.reason.value_or(std::string(nameOf(each.probe.status)));
        if (reason.ends_with('.')) reason.pop_back();
        return fmt::format("{} failed ({})", name, reason);
    }
    return fmt::format("{} ran {} {}{}{}", name, formatFigure(each.probe.measurement.throughput.value()),
                       each.probe.unit, each.route.layered ? " through a translating driver" : "",
                       each.hasPrecisions ? "" : " but lacks a precision of this run");
}

std::string verdictOn(const Contestant& best, const std::vector<Contestant>& contestants) {
    std::vector<std::string> standings{standingOf(best)};
    for (const Contestant& each : contestants) {
        if (&each != &best) standings.push_back(standingOf(each));
    }
    return fmt::format("{} is the default{}. In a short probe, {}.", apiTitle(best.route.api),
                       best.probe.status == Status::ok ? "" : " only for want of a better", fmt::join(standings, "; "));
}

/// Empty unless every route has a result.
std::vector<Contestant> contestantsOf(const std::vector<DeviceInfo>& routes, const std::vector<Result>& probes,
                                      const std::vector<Precision>& needed) {
    std::vector<Contestant> contestants;
    contestants.reserve(routes.size());
    for (const DeviceInfo& route : routes) {
        const auto probe = std::ranges::find(probes, route.id, &Result::device);
        if (probe == probes.end()) return {};
        const auto isOffered = [&](Precision precision) { return std::ranges::count(route.precisions, precision) > 0; };
        contestants.push_back(
            {.route = route, .probe = *probe, .hasPrecisions = std::ranges::all_of(needed, isOffered)});
    }
    return contestants;
}

}  // namespace

Test probeTest() {
    return {.id = fmt::format("model/{}", probeModel),
            .model = std::string(probeModel),
            .batch = 32,
            .rule = {.durationS = 0.5}};
}

std::vector<DeviceInfo> routesToProbe(const Inventory& inventory) {
    std::vector<DeviceInfo> wanted;
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory)) {
        if (needsProbe(routes)) wanted.insert(wanted.end(), routes.begin(), routes.end());
    }
    return wanted;
}

Inventory withBestRoutesFirst(Inventory inventory, const std::vector<Result>& probes,
                              const std::vector<Precision>& needed) {
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory)) {
        const std::vector<Contestant> contestants = contestantsOf(routes, probes, needed);
        if (!needsProbe(routes) || contestants.empty()) continue;
        const Contestant& best = *std::ranges::max_element(contestants, {}, meritOf);
        const auto first = std::ranges::find(inventory.devices, routes.front().id, &DeviceInfo::id);
        const auto winner = std::ranges::find(inventory.devices, best.route.id, &DeviceInfo::id);
        winner->chosenBecause = verdictOn(best, contestants);
        std::rotate(first, winner, winner + 1);
    }
    return inventory;
}

}  // namespace tensordyno
