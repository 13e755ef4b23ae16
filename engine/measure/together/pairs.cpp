// Bandwidth and latency from device to device, one pair and one direction at a time.
#include <fmt/format.h>

#include "engine/analysis/statistics.h"
#include "engine/core/microbenchmark.h"
#include "engine/measure/sampling.h"
#include "engine/measure/together/interconnect.h"
#include "engine/measure/together/joining.h"
#include "engine/planning/team_plan.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

constexpr Index noteBytes = 4;

struct Pair {
    int from = 0;
    int to = 0;
};

/// All within each host; and, or a cluster would take hours, only between the first host's first device and the
/// others'.
std::vector<Pair> pairsOf(const TeamPlan& plan) {
    const std::vector<int> places = placesOnHosts(plan);
    std::vector<Pair> pairs;
    for (int from = 0; from < std::ssize(places); ++from) {
        for (int to = 0; to < std::ssize(places); ++to) {
            const bool joinsHosts = places[from] == 0 && places[to] == 0 && (from == 0 || to == 0);
            if (from != to && (joinsHosts || plan.members[from].host == plan.members[to].host))
                pairs.push_back({from, to});
        }
    }
    return pairs;
}

/// A payload one way and a short note back, each with fresh values.
class RoundTrips {
public:
    RoundTrips(const Membership& member, Collectives& collectives, Index mostBytes)
        : member_(member), collectives_(collectives), scratch_(member.context.device) {
        member.team.inStep([&] {
            outgoing_ = scratch_.allocate(mostBytes);
            incoming_ = scratch_.allocate(mostBytes);
        });
    }

    /// For the pair's two members. The first trip, which may connect them, is left out.
    std::vector<double> timesMs(const Pair& pair, Index bytes, int trips) {
        std::vector<double> times;
        for (int trip = 0; trip <= trips; ++trip) {
            const double ms = runMs(pair, bytes, trip);
            if (trip > 0) times.push_back(ms);
        }
        return times;
    }

private:
    double runMs(const Pair& pair, Index bytes, int trip) {
        Device& device = member_.context.device;
        const bool starts = member_.team.rank() == pair.from;
        const int peer = starts ? pair.to : pair.from;
        const Region out{outgoing_.buffer, 0, starts ? bytes : noteBytes};
        const Region in{incoming_.buffer, 0, starts ? noteBytes : bytes};
        device.upload(out, valuesOf(member_.team.rank(), trip, out.bytes));
        device.poison(in);
        double ms = 0;
        member_.team.during(Doing::exchanging, [&] {
            greet(peer, starts);
            const Stopwatch watch;
            for (const bool sends : {starts, !starts}) {
                sends ? collectives_.send(out, peer) : collectives_.receive(in, peer);
                collectives_.finish();
            }
            ms = watch.seconds() * msPerSecond;
        });
        arrived_.resize(in.bytes);
        device.download(in, arrived_);
        requireIntact(arrived_, valuesOf(peer, trip, in.bytes),
                      fmt::format("{} from {}", formatBytes(in.bytes), nameOfMember(member_.plan, peer)));
        return ms;
    }

    /// Twice, since the first may find the other asleep.
    void greet(int peer, bool starts) const {
        HostChannel& channel = member_.team.channel();
        std::byte word{};
        for (const bool sends : {starts, !starts, starts, !starts})
            sends ? channel.send({&word, 1}, peer, 1) : channel.receive({&word, 1}, peer, 1);
    }

    std::span<const std::byte> valuesOf(int sender, int trip, Index bytes) {
        values_.resize(bytes);
        fillRandomly(values_, trip * member_.team.size() + sender);
        return values_;
    }

    const Membership& member_;
    Collectives& collectives_;
    Scratch scratch_;
    Region outgoing_;
    Region incoming_;
    std::vector<std::byte> values_;
    std::vector<std::byte> arrived_;
};

void timePair(const Membership& member, RoundTrips& trips, const Pair& pair, Index bytes, Result& result) {
    constexpr int shortTrips = 50;
    constexpr int longTrips = 5;
    const double latencyMs = median(trips.timesMs(pair, noteBytes, shortTrips)) / 2;
    const std::vector<double> timesMs = trips.timesMs(pair, bytes, longTrips);
    if (member.team.rank() != pair.from) return;
    const double gb = static_cast<double>(bytes) / bytesPerGb;
    result.measurement.pairs.push_back({nameOfMember(member.plan, pair.from), nameOfMember(member.plan, pair.to), bytes,
                                        gb * msPerSecond / median(timesMs), 1000 * latencyMs});
    keepIfSlower(timesMs, gb, result);
}

}  // namespace

void measurePairs(const Membership& member, Result& result) {
    const Index bytes = commonRoom(member, 64 << 20, result);
    const std::unique_ptr<Collectives> collectives = openCollectives(member, Pace::atFinish, result);
    RoundTrips trips(member, *collectives, bytes);
    const std::vector<Pair> pairs = pairsOf(member.plan);
    const auto timeAll = [&] {
        for (const Pair& pair : pairs) {
            member.context.report(Phase::measuring,
                                  static_cast<double>(&pair - pairs.data()) / static_cast<double>(pairs.size()));
            if (member.team.rank() == pair.from || member.team.rank() == pair.to)
                timePair(member, trips, pair, bytes, result);
            member.team.meet();
        }
    };
    watchRoute(member, bytes, timeAll, result);
}

}  // namespace tensordyno
