// A team as one device, and its members' results as one result.
#pragma once

#include "engine/results/run.h"

namespace tensordyno {

/// Under MPI, the inventory has a device for each rank, in order.
DeviceInfo describeTeam(const TeamPlan& plan, const Inventory& inventory);

/// Its own, and its team's members; each once.
std::vector<DeviceInfo> singleDevicesOf(const RunInfo& run);

/// "cuda:0, cuda:1"; of a large team, the first few.
std::string listMembers(const DeviceInfo& team);

/// `own` is by rank. A member that gave no result counts as cancelled.
Result combineResults(const TeamPlan& plan, std::vector<Result> own);

}  // namespace tensordyno
