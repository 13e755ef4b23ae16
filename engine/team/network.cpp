#include "engine/team/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "engine/planning/team_plan.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;

template <class Number>
Number numberIn(const fs::path& file) {
    Number number = 0;
    std::istringstream(readFile(file)) >> number;
    return number;
}

std::optional<double> ifPositive(double value) { return value > 0 ? std::optional(value) : std::nullopt; }

/// Calls visit(name, folder).
void forEachRdmaPort(const fs::path& root, const auto& visit) {
    for (const fs::path& card : entriesOf(root / "sys/class/infiniband")) {
        for (const fs::path& port : entriesOf(card / "ports"))
            visit(utf8FromPath(card.filename()) + ":" + utf8FromPath(port.filename()), port);
    }
}

void forEachInterface(const fs::path& root, const auto& visit) {
    for (const fs::path& interface : entriesOf(root / "sys/class/net")) {
        if (!readFile(interface / "operstate").empty()) visit(utf8FromPath(interface.filename()), interface);
    }
}

}  // namespace

std::vector<NetworkPort> networkPortsOf(const fs::path& root) {
    constexpr int activeState = 4;
    std::vector<NetworkPort> ports;
    forEachRdmaPort(root, [&](const std::string& name, const fs::path& port) {
        ports.push_back(
            {name, true, numberIn<int>(port / "state") == activeState, ifPositive(numberIn<double>(port / "rate"))});
    });
    forEachInterface(root, [&](const std::string& name, const fs::path& interface) {
        ports.push_back({name, false, numberIn<int>(interface / "carrier") == 1,
                         ifPositive(numberIn<double>(interface / "speed") / 1000)});
    });
    return ports;
}

Traffic trafficOf(const fs::path& root) {
    constexpr std::int64_t bytesPerCount = 4;
    Traffic traffic;
    forEachRdmaPort(root, [&](const std::string& name, const fs::path& port) {
        // Amazon's EFA has only the second.
        traffic[name] = std::max(bytesPerCount * numberIn<std::int64_t>(port / "counters/port_xmit_data"),
                                 numberIn<std::int64_t>(port / "hw_counters/tx_bytes"));
    });
    forEachInterface(root, [&](const std::string& name, const fs::path& interface) {
        traffic[name] = numberIn<std::int64_t>(interface / "statistics/tx_bytes");
    });
    return traffic;
}

Route routeOf(const std::vector<NetworkPort>& ports, const Traffic& before, const Traffic& after, std::int64_t bytes) {
    constexpr std::int64_t mostRails = 16;
    Route overTcp{"TCP"};
    Route overRdma{"RDMA"};
    std::vector<std::string> usableRdma;
    for (const NetworkPort& port : ports) {
        if (port.rdma && port.up) usableRdma.push_back(port.name);
        if (before.contains(port.name) && after.contains(port.name) &&
            after.at(port.name) - before.at(port.name) >= bytes / mostRails)
            (port.rdma ? overRdma : overTcp).adapters.push_back(port.name);
    }
    // An InfiniBand port counts the IP traffic over it too, but an interface does not count RDMA.
    if (overTcp.adapters.empty()) return overRdma.adapters.empty() ? Route() : overRdma;
    if (!usableRdma.empty()) {
        overTcp.warning = fmt::format(
            "Warning: the data went over TCP, although the RDMA port {} is up. Try --adapter {}, and see that MPI has "
            "UCX.",
            fmt::join(usableRdma, ", "), usableRdma.front());
    }
    return overTcp;
}

std::map<std::string, std::string> settingsFor(const std::string& adapter, const std::vector<NetworkPort>& ports) {
    const NetworkPort* port = findAdapter(ports, adapter);
    if (port == nullptr) return {};
    if (port->rdma) {
        return {{"UCX_NET_DEVICES", port->name},
                {"OMPI_MCA_btl_openib_if_include", port->name},
                {"NCCL_IB_HCA", "=" + port->name}};
    }
    return {{"UCX_NET_DEVICES", port->name},
            {"OMPI_MCA_btl_tcp_if_include", port->name},
            {"NCCL_SOCKET_IFNAME", "=" + port->name},
            {"NCCL_IB_DISABLE", "1"}};
}

}  // namespace tensordyno
