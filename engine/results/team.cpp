#include "engine/results/team.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/results/methods.h"
#include "engine/results/team_plan.h"

namespace tensordyno {
namespace {

using Results = std::vector<Result>;

template <class Item, class Field>
std::vector<std::string> distinct(const std::vector<Item>& items, Field field) {
    std::vector<std::string> texts;
    for (const Item& item : items) {
        const std::string text = std::invoke(field, item);
        if (!text.empty() && std::ranges::count(texts, text) == 0) texts.push_back(text);
    }
    return texts;
}

std::string listed(const std::vector<std::string>& texts) { return fmt::to_string(fmt::join(texts, ", ")); }

std::string nameOfTeam(const std::vector<DeviceInfo>& members) {
    std::vector<std::string> kinds = distinct(members, &DeviceInfo::name);
    for (std::string& name : kinds) {
        const auto count = std::ranges::count(members, name, &DeviceInfo::name);
        if (count > 1 || kinds.size() == 1) name = fmt::format("{} × {}", count, name);
    }
    const std::size_t hosts = distinct(members, &DeviceInfo::host).size();
    return fmt::format("{}{}", fmt::join(kinds, " + "), hosts > 1 ? fmt::format(" on {} hosts", hosts) : "");
}

bool sharesHardware(const std::vector<DeviceInfo>& members) {
    const auto hardwareOf = [](const DeviceInfo& device) {
        return device.host + "/" + (isGpu(device) ? device.physical + device.uuid.value_or("") : "cpu");
    };
    return distinct(members, hardwareOf).size() < members.size();
}

/// The fault of the first member that has one of its own.
Result failureOf(const Results& own) {
    auto culprit = std::ranges::find_if(own, wentWrong, &Result::status);
    if (culprit == own.end()) culprit = std::ranges::find(own, Status::unsupported, &Result::status);
    if (culprit == own.end()) culprit = std::ranges::find(own, Status::cancelled, &Result::status);
    Result team = *culprit;
    const bool isShared = std::ranges::count(own, team.reason, &Result::reason) == std::ssize(own);
    if (!isShared) team.reason = fmt::format("On {}: {}", team.device, team.reason.value_or(""));
    return team;
}

const Result& leastOf(const Results& own) {
    return *std::ranges::min_element(own, {}, [](const Result& each) { return each.throughput.value_or(INFINITY); });
}

double sumOf(const Results& own, std::size_t count, const auto& figure) {
    double sum = 0;
    for (std::size_t rank = 0; rank < count; ++rank) sum += std::invoke(figure, own[rank]).value_or(0);
    return sum;
}

std::vector<ScalingPoint> scalingOf(const Results& own) {
    const auto pointOf = [&](std::size_t count, const auto& speed) {
        const double total = sumOf(own, count, speed);
        return ScalingPoint{static_cast<std::int64_t>(count), total,
                            total / sumOf(own, count, &Result::aloneThroughput)};
    };
    std::vector points{pointOf(1, &Result::aloneThroughput)};
    for (const ScalingPoint& part : own.front().scaling) {
        points.push_back(pointOf(part.devices, [&](const Result& member) {
            const auto point = std::ranges::find(member.scaling, part.devices, &ScalingPoint::devices);
            return point == member.scaling.end() ? std::nullopt : std::optional(point->throughput);
        }));
    }
    points.push_back(pointOf(own.size(), &Result::throughput));
    return points;
}

/// In training all go at one pace, and the slowest is the one that the others wait for.
std::string slowestOf(const Results& own) {
    const auto busyMs = [](const Result& each) { return passMsOf(each).value_or(0) - each.waitMs.value_or(0); };
    return std::ranges::max_element(own, {}, busyMs)->device;
}

void addEnergy(Result& team, const Results& own) {
    const auto wattsOf = [](const Result& each) { return std::optional(*each.joulesPerItem * *each.throughput); };
    const bool isKnown = std::ranges::all_of(
        own, [](const Result& each) { return each.joulesPerItem && each.sensors && !each.sensors->energyCaveat; });
    team.sensors.reset();
    team.joulesPerItem.reset();
    if (isKnown) team.joulesPerItem = sumOf(own, own.size(), wattsOf) / *team.throughput;
}

/// It has the slowest member's times, and the speeds and work of all.
Result totalOf(Results own) {
    Result team = leastOf(own);
    if (own.size() == 1) return team;
    const double factor = sumOf(own, own.size(), &Result::throughput) / *team.throughput;
    for (auto speed : {&Result::throughput, &Result::throughputError, &Result::jitter, &Result::burstThroughput,
                       &Result::sustainedThroughput}) {
        if (team.*speed) *(team.*speed) *= factor;
    }
    const auto members = static_cast<double>(own.size());
    team.flops = std::llround(static_cast<double>(team.flops.value_or(0)) * factor);
    if (team.waitMs) team.waitMs = sumOf(own, own.size(), &Result::waitMs) / members;
    team.aloneThroughput = sumOf(own, own.size(), &Result::aloneThroughput);
    team.scaling = scalingOf(own);
    team.efficiency = team.scaling.back().efficiency;
    team.slowest = slowestOf(own);
    addEnergy(team, own);
    for (Result& member : own) {
        team.noisy = team.noisy || member.noisy;
        team.worstError = std::max(team.worstError, member.worstError);
        member.efficiency = *member.throughput / *member.aloneThroughput;
        member.scaling.clear();
    }
    team.members = std::move(own);
    return team;
}

Result slowestLinkOf(const Results& own) {
    Result team = leastOf(own);
    team.pairs.clear();
    for (const Result& member : own) team.pairs.insert(team.pairs.end(), member.pairs.begin(), member.pairs.end());
    return team;
}

std::vector<std::string> gathered(const Results& own, std::vector<std::string> Result::* field) {
    std::vector<std::string> texts;
    for (const Result& member : own) texts.insert(texts.end(), (member.*field).begin(), (member.*field).end());
    return distinct(texts, std::identity());
}

/// A member with no peer on another host sees no protocol, and so names only the start of the transport.
std::optional<std::string> transportOf(const Results& own) {
    const auto all = distinct(own, [](const Result& member) { return member.transport.value_or(""); });
    std::vector<std::string> whole = all;
    std::erase_if(whole, [&](const std::string& start) {
        return std::ranges::any_of(all, [&](const std::string& other) { return other.starts_with(start + " "); });
    });
    return whole.empty() ? std::nullopt : std::optional(listed(whole));
}

}  // namespace

DeviceInfo describeTeam(const TeamPlan& plan, const Inventory& inventory) {
    std::vector<DeviceInfo> members = inventory.devices;
    if (plan.launcher == Launcher::none) {
        members.clear();
        for (const Member& member : plan.members)
            members.push_back(*std::ranges::find(inventory.devices, member.device, &DeviceInfo::id));
    }
    const std::vector<std::string> apis = distinct(members, &DeviceInfo::api);
    DeviceInfo team{.id = std::string(teamId),
                    .api = apis.size() == 1 ? apis.front() : "",
                    .name = nameOfTeam(members),
                    .kind = std::ranges::min(members, {}, &DeviceInfo::kind).kind,
                    .physical = std::string(teamId),
                    .driver = listed(distinct(members, &DeviceInfo::driver)),
                    .library = listed(distinct(members, &DeviceInfo::library))};
    team.precisions = members.front().precisions;
    for (const DeviceInfo& member : members)
        std::erase_if(team.precisions,
                      [&](Precision each) { return std::ranges::count(member.precisions, each) == 0; });
    if (sharesHardware(members))
        team.chosenBecause = "Some members run on the same hardware, so their total is no measure of scaling.";
    team.members = std::move(members);
    return team;
}

std::vector<DeviceInfo> singleDevicesOf(const RunInfo& run) {
    std::vector<DeviceInfo> devices;
    for (const DeviceInfo& device : run.devices) {
        for (const DeviceInfo& single : device.members.empty() ? std::vector{device} : device.members) {
            if (std::ranges::count(devices, single) == 0) devices.push_back(single);
        }
    }
    return devices;
}

std::string listMembers(const DeviceInfo& team) {
    constexpr int mostNamed = 8;
    TeamPlan plan;
    for (const DeviceInfo& member : team.members) plan.members.push_back({member.host, member.id});
    const auto count = static_cast<int>(plan.members.size());
    std::vector<std::string> names(std::min(count, mostNamed));
    for (int rank = 0; rank < std::ssize(names); ++rank) names[rank] = nameOfMember(plan, rank);
    return listed(names) + (count > mostNamed ? fmt::format(" and {} more", count - mostNamed) : "");
}

Result combineResults(const TeamPlan& plan, Results own) {
    for (int rank = 0; rank < std::ssize(own); ++rank) own[rank].device = nameOfMember(plan, rank);
    Result team;
    if (std::ranges::count(own, Status::ok, &Result::status) < std::ssize(own)) {
        team = failureOf(own);
    } else {
        team = isExercise(own.front().model) ? slowestLinkOf(own) : totalOf(own);
    }
    team.device = teamId;
    team.transport = transportOf(own);
    for (auto texts : {&Result::notes, &Result::rejected, &Result::adapters}) team.*texts = gathered(own, texts);
    return team;
}

}  // namespace tensordyno
