// From the hosts that a user names to a team across them. What cannot be run is refused with a UsageError.
#pragma once

#include "engine/core/protocol.h"

namespace tensordyno {

struct HostChoice {
    std::string name;
    std::optional<std::int64_t> ranks;  ///< absent: one for each chosen device
    bool operator==(const HostChoice&) const = default;
};

/// "a,b" or "a:4,b:4". As for mpirun, a name that is given twice has two ranks.
std::vector<HostChoice> parseHosts(std::string_view text);

/// Refuses an adapter that a host lacks, or that is down.
void requireAdapter(const std::vector<Host>& hosts, const std::string& adapter);

/// What one rank sees. A scheduler may show each only its own GPU.
struct RankSurvey {
    Host host;
    Inventory inventory;
};

/// From a survey for each host to one for each rank. `devices` are as for selectDevices.
std::vector<RankSurvey> ranksOnHosts(const std::vector<HostChoice>& hosts, const std::vector<RankSurvey>& surveys,
                                     const std::vector<std::string>& devices);

struct Cluster {
    TeamPlan plan;
    Inventory inventory;               ///< with a device for each rank, in order
    std::vector<std::string> notices;  ///< of hosts whose GPUs are missing or cannot be used
};

/// The ranks of a host take its chosen devices in turn.
Cluster placeRanks(const std::vector<RankSurvey>& ranks, const std::vector<std::string>& devices, TeamPlan plan);

}  // namespace tensordyno
