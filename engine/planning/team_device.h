// A team as one device.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// Under MPI, the inventory has a device for each rank, in order.
DeviceInfo describeTeam(const TeamPlan& plan, const Inventory& inventory);

/// Its own, and its team's members; each once.
std::vector<DeviceInfo> singleDevicesOf(const RunInfo& run);

/// "cuda:0, cuda:1"; of a large team, the first few.
std::string listMembers(const DeviceInfo& team);

}  // namespace tensordyno
