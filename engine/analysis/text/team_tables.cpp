#include "engine/analysis/text/team_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/analysis/acceptance.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/team_device.h"

namespace tensordyno {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t widestMatrix = 16;

std::string percent(const std::optional<double>& share) { return share ? fmt::format("{:.0f}%", 100 * *share) : ""; }

std::string withUnit(const std::optional<double>& value, std::string_view unit) {
    return value ? fmt::format("{} {}", formatFigure(*value), unit) : "";
}

std::string titleOf(const RunInfo& run, const Result& result, const std::string& subject) {
    return dotted(
        {subject, transportText(result), run.request.repeats > 1 ? fmt::format("#{}", result.repeat + 1) : ""});
}

TitledTable hostsOf(const RunInfo& run) {
    TitledTable table{"Hosts", "llll", {{"Host", "System", "Processor", "Adapters"}}};
    for (const Host& host : run.hosts) {
        std::vector<std::string> adapters;
        for (const NetworkPort& port : host.adapters) {
            if (port.name == "lo" || (!port.up && !port.rdma)) continue;
            const std::string facts = dotted({port.rdma ? "RDMA" : "", port.up ? "" : "down",
                                              port.gbitPerS ? fmt::format("{:g} Gb/s", *port.gbitPerS) : ""});
            adapters.push_back(port.name + (facts.empty() ? "" : " (" + facts + ")"));
        }
        const SystemInfo& system = host.system;
        table.rows.push_back(
            {host.name, system.os,
             dotted({system.cpu, deviceDetails({.memoryBytes = system.memoryBytes, .threads = system.threads})}),
             fmt::to_string(fmt::join(adapters, ", "))});
    }
    return table;
}

TitledTable cardsOf(const RunRecord& run) {
    TitledTable table{
        "Devices", "llllrll", {{"Device", "Name", "Address", "UUID", "Memory", "Driver", "Link under load"}}};
    const bool isClusterOfGpus = !run.info.hosts.empty() && std::ranges::any_of(run.info.devices, isGpu);
    if (!run.info.request.deviceCount && !isClusterOfGpus) return table;
    for (const DeviceInfo& device : singleDevicesOf(run.info)) {
        const std::optional<PcieLink> link = linkOf(run, device.id);
        table.rows.push_back({(device.host.empty() ? "" : device.host + "/") + device.id, deviceTitle(device),
                              device.pciAddress.value_or(""), device.uuid.value_or(""), formatBytes(device.memoryBytes),
                              device.driver,
                              link ? fmt::format("PCIe {}.0 x{}, of {}.0 x{}", link->generation, link->width,
                                                 link->cardGeneration, link->cardWidth)
                                   : "not known"});
    }
    return table;
}

TitledTable membersOf(const RunInfo& run, const Result& team) {
    TitledTable table{titleOf(run, team, dotted({workTitle(run, team), shortWorkDetails(team)})),
                      "lrrrrl",
                      {{"Device", "Together", "Alone", "Efficiency", "Waiting per pass", ""}}};
    const auto add = [&](const std::string& name, const Result& result, const std::string& remark) {
        table.rows.push_back({name, speedText(result), withUnit(result.measurement.aloneThroughput, result.unit),
                              percent(result.measurement.efficiency), withUnit(result.measurement.waitMs, "ms"),
                              remark});
    };
    for (const Result& member : team.members)
        add(member.device, member, member.device == team.measurement.slowest ? "slowest" : "");
    if (!team.members.empty()) add("Total", team, "");
    return table;
}

TitledTable scalingOf(const RunInfo& run, const Result& team) {
    TitledTable table{"Scaling of " + workTitle(run, team), "rrrr", {{"Devices", "Speed", "Speed-up", "Efficiency"}}};
    for (const ScalingPoint& point : team.measurement.scaling) {
        table.rows.push_back({std::to_string(point.devices), withUnit(point.throughput, team.unit),
                              fmt::format("{:.2f}×", point.throughput / team.measurement.scaling.front().throughput),
                              percent(point.efficiency)});
    }
    return table;
}

TitledTable allReducesOf(const RunInfo& run, const Result& result) {
    const bool isSweep = result.measurement.allReduces.size() > 1;
    TitledTable table{titleOf(run, result, isSweep ? "All-reduce sweep" : "All-reduce"),
                      "rrrrr",
                      {{"Size", "Floats", "Time, µs", "Algorithm, GB/s", "Bus, GB/s"}}};
    for (const AllReduceTime& time : result.measurement.allReduces) {
        table.rows.push_back({formatBytes(time.bytes), std::to_string(time.bytes / sizeof(float)),
                              formatFigure(1000 * time.medianMs), formatFigure(time.algorithmGbPerS),
                              formatFigure(time.busGbPerS)});
    }
    return table;
}

/// A matrix, or a list if that would be too wide.
TitledTable pairsOf(const RunInfo& run, const Result& result, const std::string& subject, double PairTime::* figure) {
    Row names{"From, to"};
    for (const PairTime& pair : result.measurement.pairs) {
        if (std::ranges::count(names, pair.from) == 0) names.push_back(pair.from);
    }
    const std::string title = titleOf(run, result, subject);
    if (names.size() > 1 + widestMatrix) {
        TitledTable list{title, "llr", {{"From", "To", ""}}};
        for (const PairTime& pair : result.measurement.pairs)
            list.rows.push_back({pair.from, pair.to, formatFigure(pair.*figure)});
        return list;
    }
    TitledTable matrix{title, "l" + std::string(names.size() - 1, 'r'), std::vector(names.size(), Row(names.size()))};
    matrix.rows.front() = names;
    for (const PairTime& pair : result.measurement.pairs) {
        Row& row = matrix.rows[std::ranges::find(names, pair.from) - names.begin()];
        row.front() = pair.from;
        if (const auto column = std::ranges::find(names, pair.to); column != names.end())
            row[column - names.begin()] = formatFigure(pair.*figure);
    }
    return matrix;
}

TitledTable streamsOf(const RunInfo& run, const Result& result) {
    TitledTable table{titleOf(run, result, "From the first host"),
                      "lrrrrr",
                      {{"To", "Bytes", "Messages", "Peak, Gb/s", "Average, Gb/s", "Rate, Mpps"}}};
    for (const StreamTime& time : result.measurement.streams) {
        table.rows.push_back({time.to, std::to_string(time.bytes), std::to_string(time.messages),
                              formatFigure(time.peakGbitPerS), formatFigure(time.averageGbitPerS),
                              formatFigure(time.messagesPerS / 1e6)});
    }
    return table;
}

}  // namespace

std::vector<TitledTable> teamTablesOf(const RunRecord& run) {
    std::vector tables{hostsOf(run.info), cardsOf(run)};
    const auto add = [&](TitledTable table) {
        if (table.rows.size() < 2) return;
        // Single all-reduces that follow one another make one table.
        const TitledTable& last = tables.back();
        if (table.rows.size() == 2 && last.title == table.title && last.rows.front() == table.rows.front()) {
            tables.back().rows.push_back(table.rows.back());
        } else {
            tables.push_back(std::move(table));
        }
    };
    for (const Result& result : run.results) {
        if (result.device != teamId) continue;
        add(membersOf(run.info, result));
        add(scalingOf(run.info, result));
        add(allReducesOf(run.info, result));
        add(pairsOf(run.info, result, "Device to device, GB/s", &PairTime::gbPerS));
        add(pairsOf(run.info, result, "Latency from device to device, µs", &PairTime::latencyUs));
        add(streamsOf(run.info, result));
    }
    std::erase_if(tables, [](const TitledTable& table) { return table.rows.size() < 2; });
    return tables;
}

}  // namespace tensordyno
