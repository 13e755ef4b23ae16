#include "engine/planning/cluster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/core/quantities.h"
#include "engine/planning/selection.h"
#include "engine/planning/survey.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

/// It goes to mpirun, and from there to ssh, where it must not pass for an option or a command.
void requireHostName(const std::string& name) {
    const auto isPlain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '.' || letter == '_';
    };
    if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, isPlain))
        throw UsageError(fmt::format("'{}' is no host's name; list them as in node1,node2 or node1:4,node2:4", name));
}

DeviceSelection selectOn(const RankSurvey& rank, const std::vector<std::string>& devices) {
    try {
        return selectDevices(devices, rank.inventory);
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("on {}: {}", rank.host.name, error.what()));
    }
}

void addHost(Cluster& cluster, const RankSurvey& rank, const DeviceSelection& chosen) {
    const std::string& name = rank.host.name;
    cluster.inventory.hosts.push_back(rank.host);
    if (chosen.cpuForWantOfGpu)
        cluster.notices.push_back(fmt::format("On {} no GPU was found, so its CPU takes part.", name));
    for (const std::string& line : problemLines(rank.inventory.problems))
        cluster.notices.push_back(fmt::format("On {}: {}", name, line));
}

}  // namespace

std::vector<HostChoice> parseHosts(std::string_view text) {
    std::vector<HostChoice> hosts;
    std::size_t total = 0;
    for (const std::string& item : splitList(text)) {
        const std::size_t colon = item.find(':');
        HostChoice host{item.substr(0, colon)};
        requireHostName(host.name);
        if (colon != std::string::npos)
            host.ranks = parseCount("the ranks on " + host.name, item.substr(colon + 1), 1, mostLocalMembers);
        total += host.ranks.value_or(1);
        if (total > mostRanks) throw UsageError(fmt::format("at most {} devices can work together", mostRanks));
        if (const auto known = std::ranges::find(hosts, host.name, &HostChoice::name); known != hosts.end()) {
            known->ranks = known->ranks.value_or(1) + host.ranks.value_or(1);
        } else {
            hosts.push_back(std::move(host));
        }
    }
    return hosts;
}

void requireAdapter(const std::vector<Host>& hosts, const std::string& adapter) {
    if (adapter.empty()) return;
    for (const Host& host : hosts) {
        if (const NetworkPort* port = findAdapter(host.adapters, adapter); port != nullptr && port->up) continue;
        std::vector<std::string> usable;
        for (const NetworkPort& port : host.adapters) {
            if (port.up) usable.push_back(port.name);
        }
        throw UsageError(
            fmt::format("{} has no adapter '{}' that is up; it has {}", host.name, adapter, fmt::join(usable, ", ")));
    }
}

std::vector<RankSurvey> ranksOnHosts(const std::vector<HostChoice>& hosts, const std::vector<RankSurvey>& surveys,
                                     const std::vector<std::string>& devices) {
    std::vector<RankSurvey> ranks;
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        const RankSurvey& survey = surveys.at(index);
        ranks.insert(ranks.end(), hosts[index].ranks.value_or(selectOn(survey, devices).ids.size()), survey);
    }
    return ranks;
}

Cluster placeRanks(const std::vector<RankSurvey>& ranks, const std::vector<std::string>& devices, TeamPlan plan) {
    Cluster cluster{.plan = std::move(plan), .inventory = {.system = ranks.at(0).host.system}};
    std::map<std::string, std::size_t> seated;
    for (const RankSurvey& rank : ranks) {
        const DeviceSelection chosen = selectOn(rank, devices);
        const std::size_t place = seated[rank.host.name]++;
        if (place == 0) addHost(cluster, rank, chosen);
        const std::string& id = chosen.ids[place % chosen.ids.size()];
        cluster.plan.members.push_back({rank.host.name, id});
        cluster.inventory.devices.push_back(*std::ranges::find(rank.inventory.devices, id, &DeviceInfo::id));
        cluster.inventory.devices.back().host = rank.host.name;
    }
    return cluster;
}

}  // namespace tensordyno
