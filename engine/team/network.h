// A Linux host's network adapters. Which of them carry a team's data is seen from their counters, since neither MPI nor
// NCCL says.
#pragma once

#include <filesystem>
#include <map>

#include "engine/core/inventory.h"

namespace tensordyno {

/// `root` holds `sys`.
std::vector<NetworkPort> networkPortsOf(const std::filesystem::path& root);

/// Bytes sent so far, by port.
using Traffic = std::map<std::string, std::int64_t>;
Traffic trafficOf(const std::filesystem::path& root);

struct Route {
    std::string protocol;  ///< "TCP" or "RDMA"; empty if no adapter carried the data
    std::vector<std::string> adapters;
    std::optional<std::string> warning;
};

/// From the counters before and after a transfer of so many bytes.
Route routeOf(const std::vector<NetworkPort>& ports, const Traffic& before, const Traffic& after, std::int64_t bytes);

/// The environment that makes Open MPI, UCX, NCCL and RCCL use this adapter alone. Empty if there is no such adapter.
std::map<std::string, std::string> settingsFor(const std::string& adapter, const std::vector<NetworkPort>& ports);

}  // namespace tensordyno
