#include "engine/measure/together/joining.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/graph/fill.h"
#include "engine/planning/team_plan.h"
#include "engine/system/host.h"
#include "engine/team/network.h"

namespace tensordyno {
namespace {

std::size_t distinctAmong(const Team& team, const std::string& text) {
    const std::vector<std::uint64_t> hashes = team.gatherOne(stableHash(text));
    return std::set(hashes.begin(), hashes.end()).size();
}

/// Empty if nothing speaks against it. All members agree on whether it is.
std::string obstacleTo(const CollectivesLibrary& library, const Membership& member) {
    const DeviceInfo& device = member.context.device.info();
    const Team& team = member.team;
    const std::string card =
        member.plan.members[team.rank()].host + device.uuid.value_or(device.pciAddress.value_or(device.id));
    const std::size_t libraries = distinctAmong(team, library.name + (library.open ? "" : " lacking"));
    const std::size_t cards = distinctAmong(team, card);
    if (!library.open) return library.whyNot;
    if (libraries > 1) return "not all members have it, in this version";
    return std::cmp_less(cards, team.size()) ? "two members share a card" : "";
}

}  // namespace

std::unique_ptr<Collectives> openCollectives(const Membership& member, Pace pace, Result& result) {
    const Team& team = member.team;
    Device& device = member.context.device;
    const CollectivesLibrary library =
        member.plan.transport == Transport::best ? device.collectivesLibrary() : CollectivesLibrary();
    const std::string obstacle = obstacleTo(library, member);
    if (!library.open || !obstacle.empty()) {
        const std::string note =
            fmt::format("{} is not used: {}. Through the host's memory, this may be slower.", library.name, obstacle);
        if (!library.name.empty() && std::ranges::count(result.notes, note) == 0) result.notes.push_back(note);
        result.transport = team.channel().name();
        return openHostCollectives(device, team.channel(), pace);
    }
    const auto takeFromFirst = [&](std::span<std::byte> bytes) {
        std::copy_n(team.gather<std::byte>(bytes).begin(), bytes.size(), bytes.begin());
    };
    std::unique_ptr<Collectives> collectives;
    team.during(Doing::exchanging, [&] { collectives = library.open({team.rank(), team.size(), takeFromFirst}); });
    result.transport = library.name;
    return collectives;
}

void watchRoute(const Membership& member, Index bytes, const std::function<void()>& transfer, Result& result) {
    const Traffic before = trafficOf(hostRoot());
    member.team.meet();
    transfer();
    member.team.meet();
    if (member.plan.launcher == Launcher::none) return;
    const std::vector<NetworkPort> ports = networkPortsOf(hostRoot());
    const Route route = routeOf(ports, before, trafficOf(hostRoot()), bytes);
    if (route.protocol.empty()) return;
    *result.transport += " over " + route.protocol;
    result.adapters = route.adapters;
    if (route.warning) result.notes.push_back(*route.warning);
    if (const NetworkPort* chosen = findAdapter(ports, member.plan.adapter);
        chosen != nullptr && std::ranges::count(route.adapters, chosen->name) == 0) {
        result.notes.push_back(fmt::format("Warning: the data went through {}, and not through {}.",
                                           fmt::join(route.adapters, ", "), chosen->name));
    }
}

}  // namespace tensordyno
