#include "app/worker/team_supervisor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/analysis/team_result.h"
#include "engine/planning/team_device.h"

namespace tensordyno {
namespace {

/// The first member's progress, and the speed of all.
Ranks::Listener listenerFor(const Job& job, const JobWatcher& watcher) {
    const std::size_t summed = isMicrobenchmark(job.tests.front().model) ? 1 : job.team->members.size();
    return [&watcher, summed, speeds = std::map<int, double>()](int rank, const Event& event) mutable {
        if (rank == 0 && std::holds_alternative<Progress>(event)) watcher.progressed(event);
        const auto* own = std::get_if<Sample>(&event);
        if (own == nullptr || std::cmp_greater_equal(rank, summed)) return;
        speeds[rank] = own->throughput;
        if (speeds.size() < summed) return;
        Sample total = *own;
        total.throughput = 0;
        for (const auto& [member, speed] : std::exchange(speeds, {})) total.throughput += speed;
        watcher.progressed(total);
    };
}

Result runOn(Ranks& ranks, const Job& job, const JobWatcher& watcher) {
    const Result unfinished = RunnerLost(Status::cancelled, "Another member failed.").resultOf(job.tests.front(), "");
    std::vector<Result> own;
    for (std::optional<Event>& answer : ranks.ask(job, listenerFor(job, watcher), watcher.cancelled))
        own.push_back(std::get<Result>(std::move(answer).value_or(unfinished)));
    return combineResults(*job.team, std::move(own));
}

/// Leaves no `own` ranks unless they can do the next test.
Result runTest(std::optional<Ranks>& own, Ranks* launched, const Locations& locations, const Job& job,
               const JobWatcher& watcher) {
    Result result;
    try {
        watcher.requireWanted();
        if (launched != nullptr && !launched->isSound())
            throw RunnerLost(Status::cancelled,
                             "Not run, since ranks that mpirun or srun started cannot be started again.");
        if (launched == nullptr && !own) own.emplace(locations, *job.team, job.silenceLimitS).greet(watcher.cancelled);
        result = runOn(launched != nullptr ? *launched : *own, job, watcher);
    } catch (const RunnerLost& lost) {
        result = lost.resultOf(job.tests.front(), job.device);
    }
    if (isFailure(result.status)) own.reset();
    return result;
}

/// Only the drivers that are needed are loaded, since one that crashes takes its rank along.
std::string apisOf(const std::vector<std::string>& devices) {
    std::vector<std::string_view> apis(apiNames.begin(), apiNames.end());
    const auto isNamed = [&](std::string_view api) {
        return std::ranges::any_of(devices, [&](const std::string& id) { return id == "all" || id.starts_with(api); });
    };
    if (std::ranges::any_of(apis, isNamed)) std::erase_if(apis, std::not_fn(isNamed));
    return fmt::to_string(fmt::join(apis, ","));
}

std::vector<RankSurvey> survey(Ranks& ranks, const ClusterWish& wish) {
    const CancelCheck never = [] { return false; };
    const std::vector<Host> hosts = ranks.greet(never);
    requireAdapter(hosts, wish.plan.adapter);
    const Job job{.kind = JobKind::devices, .device = apisOf(wish.devices)};
    std::vector<RankSurvey> surveys;
    for (std::optional<Event>& answer : ranks.ask(job, [](int /*rank*/, const Event& /*event*/) {}, never))
        surveys.push_back({hosts.at(surveys.size()), std::get<Inventory>(std::move(answer.value()))});
    return surveys;
}

}  // namespace

void superviseTeam(const Locations& locations, Job job, const JobWatcher& watcher, Ranks* launched) {
    job.cacheDirectory = locations.cache.toStdString();
    std::optional<Ranks> own;
    for (const Test& test : std::exchange(job.tests, {})) {
        job.tests = {test};
        watcher.testStarted();
        watcher.testEnded(runTest(own, launched, locations, job, watcher));
    }
}

Cluster surveyHosts(const Locations& locations, const std::vector<HostChoice>& hosts, const ClusterWish& wish) {
    TeamPlan scouts = wish.plan;
    for (const HostChoice& host : hosts) scouts.members.push_back({.host = host.name});
    Ranks ranks(locations, scouts, wish.silenceLimitS);
    return placeRanks(ranksOnHosts(hosts, survey(ranks, wish), wish.devices), wish.devices, wish.plan);
}

Cluster surveyLaunched(Ranks& launched, const ClusterWish& wish) {
    return placeRanks(survey(launched, wish), wish.devices, wish.plan);
}

}  // namespace tensordyno
