#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/analysis/statistics.h"
#include "engine/core/microbenchmark.h"
#include "engine/graph/fill.h"
#include "engine/measure/sampling.h"
#include "engine/measure/together/interconnect.h"
#include "engine/measure/together/joining.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

constexpr Index bytesPerFloat = sizeof(float);

/// Whole numbers that fill the mantissa of their sum, which is exact in any order. The members from `first` to before
/// `end` are summed.
std::vector<float> termsOf(Index floats, int first, int end, int members) {
    constexpr unsigned stepBits = 3;
    const unsigned baseBits = std::numeric_limits<float>::digits - 1 - std::bit_width(static_cast<unsigned>(members));
    const std::uint64_t ranks = static_cast<std::uint64_t>(first + end - 1) * (end - first) / 2;
    std::vector<float> terms(floats);
#pragma omp parallel for
    for (Index index = 0; index < floats; ++index) {
        const std::uint64_t bits = randomBits(floats, index);
        terms[index] = static_cast<float>((bits >> (64 - baseBits)) * (end - first) + bits % (1U << stepBits) * ranks);
    }
    return terms;
}

/// Out of place. Small ones are queued several at a time, as nccl-tests does, each with a destination of its own.
class AllReduces {
public:
    AllReduces(const Membership& member, Index floats)
        : member_(member),
          bytes_(floats * bytesPerFloat),
          copies_(std::clamp<Index>(roundBytes / bytes_, 1, mostCopies)),
          scratch_(member.context.device) {
        const Team& team = member.team;
        team.inStep([&] {
            requireRoom();
            from_ = scratch_.upload(
                std::as_bytes(std::span<const float>(termsOf(floats, team.rank(), team.rank() + 1, team.size()))));
            to_ = scratch_.allocate(copies_ * pitch());
            expected_ = termsOf(floats, 0, team.size(), team.size());
        });
    }

    Index copies() const { return copies_; }
    Index bytesPerRound() const { return copies_ * bytes_; }

    /// Returns the time of one.
    double runMs(Collectives& collectives) {
        member_.context.device.poison(to_);
        member_.team.align();
        const Stopwatch watch;
        member_.team.during(Doing::exchanging, [&] {
            for (Index copy = 0; copy < copies_; ++copy) collectives.sum(from_, {to_.buffer, copy * pitch(), bytes_});
            collectives.finish();
        });
        const double ms = watch.seconds() * msPerSecond / static_cast<double>(copies_);
        member_.team.inStep([&] { check(); });
        return ms;
    }

    /// What nccl-tests counts for the bus: each member sends and receives all but its own share, twice.
    double busGb() const {
        const double members = member_.team.size();
        return static_cast<double>(bytes_) / bytesPerGb * 2 * (members - 1) / members;
    }

    AllReduceTime timeOf(double ms) const {
        return {bytes_, ms, static_cast<double>(bytes_) / bytesPerGb * msPerSecond / ms, busGb() * msPerSecond / ms};
    }

private:
    static constexpr Index mostCopies = 20;
    static constexpr Index roundBytes = 4 << 20;

    Index pitch() const { return roundUp(bytes_, regionAlignment); }

    void requireRoom() const {
        const Index needed = (1 + copies_) * pitch();
        const Index available = availableBytes(member_.context);
        if (needed <= std::max(available, 2 * roundBytes)) return;
        throw TestFailure(Status::outOfMemory, fmt::format("Needs {} of memory, and {} is available.",
                                                           formatBytes(needed), formatBytes(available)));
    }

    void check() {
        Device& device = member_.context.device;
        std::span<std::byte> arrived = device.hostView(to_);
        if (arrived.empty()) {
            downloaded_.resize(to_.bytes);
            device.download(to_, arrived = downloaded_);
        }
        for (Index copy = 0; copy < copies_; ++copy) {
            requireIntact(arrived.subspan(copy * pitch(), bytes_), std::as_bytes(std::span(expected_)),
                          "the sums of an all-reduce of " + formatBytes(bytes_));
        }
    }

    const Membership& member_;
    Index bytes_;
    Index copies_;
    Scratch scratch_;
    Region from_;
    Region to_;
    std::vector<float> expected_;
    std::vector<std::byte> downloaded_;
};

void timeByRule(const Membership& member, Collectives& collectives, Index floats, const PassRule& rule,
                Result& result) {
    AllReduces work(member, floats);
    watchRoute(member, work.bytesPerRound(), [&] { work.runMs(collectives); }, result);
    Context context = member.context;
    context.sensors = nullptr;  // they would see mostly the checks
    context.largestOfAll = [&](int own) { return std::ranges::max(member.team.gatherOne(own)); };
    const auto runTimed = [&] {
        result.measurement.samplesMs.push_back(work.runMs(collectives));
        return work.copies();
    };
    const TimedLoop loop{work.busGb(), 1, [&] { work.runMs(collectives); }, runTimed};
    takeSamples(context, loop, rule, result);
    deriveFigures(loop, result);
    result.measurement.allReduces.push_back(work.timeOf(*result.measurement.medianMs));
}

}  // namespace

void measureAllReduce(const Membership& member, Index floats, const PassRule& rule, Result& result) {
    timeByRule(member, *openCollectives(member, Pace::atFinish, result), floats, rule, result);
}

void sweepAllReduce(const Membership& member, const PassRule& rule, Result& result) {
    constexpr Index smallestBytes = 8;
    constexpr int rounds = 5;
    const Index largestBytes = commonRoom(member, 256 << 20, result);
    const std::unique_ptr<Collectives> collectives = openCollectives(member, Pace::atFinish, result);
    for (Index bytes = smallestBytes; bytes < largestBytes; bytes *= 2) {
        member.context.report(Phase::checking, static_cast<double>(bytes) / static_cast<double>(largestBytes));
        AllReduces work(member, bytes / bytesPerFloat);
        work.runMs(*collectives);
        std::vector<double> timesMs(rounds);
        for (double& ms : timesMs) ms = work.runMs(*collectives);
        result.measurement.allReduces.push_back(work.timeOf(median(timesMs)));
    }
    timeByRule(member, *collectives, largestBytes / bytesPerFloat, rule, result);
}

}  // namespace tensordyno
