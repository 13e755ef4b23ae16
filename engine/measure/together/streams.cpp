// Streams of messages from the first host's memory to each other host's, as ib_write_bw sends them.
#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/statistics.h"
#include "engine/measure/sampling.h"
#include "engine/measure/together/interconnect.h"
#include "engine/measure/together/joining.h"
#include "engine/planning/team_plan.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

constexpr Index smallestBytes = 2;
constexpr Index largestBytes = 8 << 20;

// ib_write_bw's defaults. Large messages end sooner, at these limits of ours.
constexpr Index mostOutstanding = 128;
constexpr Index wantedMessages = 5000;
constexpr Index mostBytesOutstanding = 32 << 20;
constexpr double longestSeconds = 0.3;
constexpr std::size_t fewestWindows = 3;

double gigabitsIn(Index bytes) { return 8 * static_cast<double>(bytes) / 1e9; }
int windowOf(Index bytes) { return static_cast<int>(std::min(mostOutstanding, mostBytesOutstanding / bytes)); }

/// The first member of each other host; on a single host, the second member.
std::vector<int> receiversOf(const TeamPlan& plan) {
    const std::vector<int> places = placesOnHosts(plan);
    std::vector<int> receivers;
    for (int rank = 1; rank < std::ssize(places); ++rank) {
        if (places[rank] == 0) receivers.push_back(rank);
    }
    return receivers.empty() ? std::vector{1} : receivers;
}

void sendFlag(HostChannel& channel, int peer, bool flag) { channel.send(std::as_bytes(std::span(&flag, 1)), peer, 1); }

bool receiveFlag(HostChannel& channel, int peer) {
    std::byte flag{};
    channel.receive({&flag, 1}, peer, 1);
    return flag != std::byte{0};
}

/// For each window, the time per message from its first post to the receiver's answer. The first warms up.
std::vector<double> sendWindows(HostChannel& channel, int peer, Index bytes) {
    const int messages = windowOf(bytes);
    std::vector<std::byte> window(messages * bytes);
    std::vector<double> timesMs;
    const Stopwatch whole;
    while (timesMs.size() <= fewestWindows ||
           ((std::ssize(timesMs) - 1) * messages < wantedMessages && whole.seconds() < longestSeconds)) {
        fillRandomly(window, timesMs.size());
        sendFlag(channel, peer, true);
        receiveFlag(channel, peer);
        const Stopwatch watch;
        channel.send(window, peer, messages);
        receiveFlag(channel, peer);
        timesMs.push_back(watch.seconds() * msPerSecond / messages);
    }
    sendFlag(channel, peer, false);
    return {timesMs.begin() + 1, timesMs.end()};
}

void receiveWindows(HostChannel& channel, Index bytes) {
    const int messages = windowOf(bytes);
    std::vector<std::byte> window(messages * bytes);
    std::vector<std::byte> expected(window.size());
    for (std::uint64_t number = 0; receiveFlag(channel, 0); ++number) {
        sendFlag(channel, 0, true);
        channel.receive(window, 0, messages);
        sendFlag(channel, 0, true);
        fillRandomly(expected, number);
        requireIntact(window, expected, fmt::format("messages of {} from the first host", formatBytes(bytes)));
    }
}

void sendAllSizes(const Membership& member, int peer, Result& result) {
    for (Index bytes = smallestBytes; bytes <= largestBytes; bytes *= 2) {
        member.context.report(Phase::measuring, static_cast<double>(bytes) / largestBytes);
        const std::vector<double> timesMs = sendWindows(member.team.channel(), peer, bytes);
        const double rate = msPerSecond / mean(timesMs);
        result.measurement.streams.push_back(
            {member.plan.members[peer].host, bytes, std::ssize(timesMs) * windowOf(bytes),
             gigabitsIn(bytes) * msPerSecond / std::ranges::min(timesMs), gigabitsIn(bytes) * rate, rate});
        if (bytes == largestBytes) keepIfSlower(timesMs, gigabitsIn(bytes), result);
    }
}

void receiveAllSizes(HostChannel& channel) {
    for (Index bytes = smallestBytes; bytes <= largestBytes; bytes *= 2) receiveWindows(channel, bytes);
}

}  // namespace

void measureNetwork(const Membership& member, Result& result) {
    const Team& team = member.team;
    const auto streamToAll = [&] {
        for (const int peer : receiversOf(member.plan)) {
            if (team.rank() == 0) team.during(Doing::exchanging, [&] { sendAllSizes(member, peer, result); });
            if (team.rank() == peer) team.during(Doing::exchanging, [&] { receiveAllSizes(team.channel()); });
            team.meet();
        }
    };
    result.transport = team.channel().name();
    watchRoute(member, fewestWindows * mostBytesOutstanding, streamToAll, result);
    if (team.rank() != 0) result.transport.reset();  // only the sender's counters tell
}

}  // namespace tensordyno
