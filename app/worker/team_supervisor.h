// Jobs, done by teams. These calls block.
#pragma once

#include "app/worker/ranks.h"
#include "app/worker/supervisor.h"
#include "engine/planning/cluster.h"

namespace tensordyno {

/// As superviseJob. `launched` are an outside launcher's ranks, which cannot be started again; else null.
void superviseTeam(const Locations& locations, Job job, const JobWatcher& watcher, Ranks* launched);

/// What a team across MPI is to be made of.
struct ClusterWish {
    std::vector<std::string> devices;  ///< as for selectDevices, on each host
    TeamPlan plan;                     ///< without members
    std::optional<double> silenceLimitS;
};

// Both throw a UsageError if a host lacks what was asked for, and RunnerLost if it does not answer.
Cluster surveyHosts(const Locations& locations, const std::vector<HostChoice>& hosts, const ClusterWish& wish);
Cluster surveyLaunched(Ranks& launched, const ClusterWish& wish);

}  // namespace tensordyno
