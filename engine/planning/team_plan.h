// Who is in a team, and where. What cannot be run is refused with a UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/protocol.h"

namespace tensordyno {

inline constexpr std::size_t mostLocalMembers = 64;
inline constexpr std::size_t mostRanks = 1024;

/// Takes a job for each device, and orders their tests as a RunRequest does. A plan with no members gets those devices.
std::vector<Job> arrangeJobs(const std::vector<Job>& ofDevices, TeamPlan plan = {});

/// A card's name stands for its first port. Null if there is none.
const NetworkPort* findAdapter(const std::vector<NetworkPort>& ports, const std::string& name);

/// For each member, how many before it are on its host.
std::vector<int> placesOnHosts(const TeamPlan& plan);

/// "cuda:1", "node2/cuda:1", or "node2/cpu:0#2" for the second member that goes by that id.
std::string nameOfMember(const TeamPlan& plan, int rank);

}  // namespace tensordyno
