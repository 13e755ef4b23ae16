#include "engine/planning/team_device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/core/text.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

std::string nameOfTeam(const std::vector<DeviceInfo>& members) {
    std::vector<std::string> kinds = distinctTexts(members, &DeviceInfo::name);
    for (std::string& name : kinds) {
        const auto count = std::ranges::count(members, name, &DeviceInfo::name);
        if (count > 1 || kinds.size() == 1) name = fmt::format("{} × {}", count, name);
    }
    const std::size_t hosts = distinctTexts(members, &DeviceInfo::host).size();
    return fmt::format("{}{}", fmt::join(kinds, " + "), hosts > 1 ? fmt::format(" on {} hosts", hosts) : "");
}

bool sharesHardware(const std::vector<DeviceInfo>& members) {
    const auto hardwareOf = [](const DeviceInfo& device) {
        return device.host + "/" + (isGpu(device) ? device.physical + device.uuid.value_or("") : "cpu");
    };
    return distinctTexts(members, hardwareOf).size() < members.size();
}

}  // namespace

DeviceInfo describeTeam(const TeamPlan& plan, const Inventory& inventory) {
    std::vector<DeviceInfo> members = inventory.devices;
    if (plan.launcher == Launcher::none) {
        members.clear();
        for (const Member& member : plan.members)
            members.push_back(*std::ranges::find(inventory.devices, member.device, &DeviceInfo::id));
    }
    const std::vector<std::string> apis = distinctTexts(members, &DeviceInfo::api);
    DeviceInfo team{.id = std::string(teamId),
                    .api = apis.size() == 1 ? apis.front() : "",
                    .name = nameOfTeam(members),
                    .kind = std::ranges::min(members, {}, &DeviceInfo::kind).kind,
                    .physical = std::string(teamId),
                    .driver = listed(distinctTexts(members, &DeviceInfo::driver)),
                    .library = listed(distinctTexts(members, &DeviceInfo::library))};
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

}  // namespace tensordyno
