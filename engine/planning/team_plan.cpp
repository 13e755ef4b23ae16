#include "engine/planning/team_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tensordyno {
namespace {

enum class Part : std::uint8_t { alone, together, burnIn };

Job partOf(Job job, Part part) {
    std::erase_if(job.tests, [&](const Test& test) {
        if (test.together) return part != Part::together;
        return part != (test.model == burnInName ? Part::burnIn : Part::alone);
    });
    return job;
}

Job teamJobOf(const std::vector<Job>& ofDevices, TeamPlan plan) {
    Job job = partOf(ofDevices.front(), Part::together);
    for (const Job& own : ofDevices) {
        if (partOf(own, Part::together).tests != job.tests)
            throw UsageError("these devices would get different batches; give them one number to work together");
        if (plan.launcher == Launcher::none) plan.members.push_back({.device = own.device});
    }
    const std::size_t most = plan.launcher == Launcher::none ? mostLocalMembers : mostRanks;
    if (!job.tests.empty() && plan.members.size() > most)
        throw UsageError(fmt::format("at most {} devices can work together", most));
    if (job.profiles && job.tests.size() == ofDevices.front().tests.size())
        throw UsageError("a profile is of one device alone, and not of several together");
    job.device = teamId;
    job.profiles = false;
    job.team = std::move(plan);
    return job;
}

}  // namespace

std::vector<Job> arrangeJobs(const std::vector<Job>& ofDevices, TeamPlan plan) {
    std::vector<Job> jobs;
    jobs.reserve(2 * ofDevices.size() + 1);
    for (const Job& job : ofDevices) jobs.push_back(partOf(job, Part::alone));
    if (!ofDevices.empty()) jobs.push_back(teamJobOf(ofDevices, std::move(plan)));
    for (const Job& job : ofDevices) jobs.push_back(partOf(job, Part::burnIn));
    std::erase_if(jobs, [](const Job& job) { return job.tests.empty(); });
    return jobs;
}

const NetworkPort* findAdapter(const std::vector<NetworkPort>& ports, const std::string& name) {
    const auto found = std::ranges::find_if(
        ports, [&](const NetworkPort& port) { return port.name == name || port.name.starts_with(name + ":"); });
    return found == ports.end() ? nullptr : &*found;
}

std::vector<int> placesOnHosts(const TeamPlan& plan) {
    std::map<std::string, int> seen;
    std::vector<int> places;
    places.reserve(plan.members.size());
    for (const Member& member : plan.members) places.push_back(seen[member.host]++);
    return places;
}

std::string nameOfMember(const TeamPlan& plan, int rank) {
    const Member& member = plan.members.at(rank);
    const auto earlier = std::count(plan.members.begin(), plan.members.begin() + rank, member);
    const bool hasBoth = !member.host.empty() && !member.device.empty();
    return fmt::format("{}{}{}{}", member.host, hasBoth ? "/" : "", member.device,
                       earlier > 0 ? fmt::format("#{}", earlier + 1) : "");
}

}  // namespace tensordyno
