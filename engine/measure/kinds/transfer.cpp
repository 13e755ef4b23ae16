// Transfers between the host and a device, by size.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/graph/fill.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

constexpr Index smallestBytes = 2;
constexpr Index largestBytes = 256 << 20;

class Transfer final : public Pass {
public:
    Transfer(Device& device, HostEnd& host, Way way, const Region& region)
        : device_(device), host_(host), way_(way), region_(region) {}

    std::optional<double> run() override {
        host_.transfer(way_, region_);
        return std::nullopt;
    }

    /// Sends fresh values, all of which must arrive.
    void check(std::uint64_t seed) {
        const Layout layout = Layout::dense(DataType::float32, {divideUp(region_.bytes, 4)});
        const HostTensor values = fillTensor(layout, {.deviation = 1}, fmt::format("{} {}", region_.bytes, seed));
        const std::span<const std::byte> sent = values.bytes().first(region_.bytes);
        const std::span<std::byte> own = host_.bytes().first(region_.bytes);
        if (way_ == Way::upload) {
            copyInParallel(sent, own.data());
            run();
            std::ranges::fill(own, std::byte{0});
            device_.download(region_, own);
        } else {
            device_.upload(region_, sent);
            run();
        }
        if (!std::ranges::equal(sent, own))
            throw TestFailure(Status::invalid,
                              fmt::format("a transfer of {} arrived changed", formatBytes(region_.bytes)));
    }

    double medianMs() {
        constexpr std::size_t fewest = 3;
        constexpr std::size_t most = 200;
        constexpr double enoughSeconds = 0.03;
        std::vector<double> seconds;
        const Stopwatch watch;
        while (seconds.size() < fewest || (seconds.size() < most && watch.seconds() < enoughSeconds))
            seconds.push_back(timePass(*this));
        return median(seconds) * msPerSecond;
    }

private:
    Device& device_;
    HostEnd& host_;
    Way way_;
    Region region_;
};

void measureTransfers(const Context& context, const Test& test, Result& result) {
    const auto transfer = std::get<microbenchmark::Transfer>(parseMicrobenchmark(test.model));
    const PassRule& rule = test.rule;
    constexpr Index copies = 4;
    const Stopwatch watch;
    const Index room = std::clamp(availableBytes(context) / copies, regionAlignment, largestBytes);
    const auto largest = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(room)));
    const std::unique_ptr<HostEnd> host = context.device.openHostEnd(largest, transfer.memory);
    if (!host)
        throw TestFailure(Status::unsupported,
                          "The processor's memory is the host's, so there is nothing to transfer.");
    if (largest < largestBytes)
        result.notes.push_back(fmt::format("{}, the largest transfer was {}.", littleMemoryLead, formatBytes(largest)));
    Scratch scratch(context.device);
    const Region whole = scratch.allocate(largest);
    std::vector<TransferTime> times;
    for (Index bytes = smallestBytes; bytes < largest; bytes *= 2) {
        context.report(Phase::checking, static_cast<double>(bytes) / static_cast<double>(largest));
        Transfer smaller(context.device, *host, transfer.way, {whole.buffer, 0, bytes});
        smaller.check(0);
        times.push_back({bytes, smaller.medianMs()});
    }
    Transfer pass(context.device, *host, transfer.way, whole);
    pass.check(0);
    result.memoryBytes = largest;
    result.worstError = 0;
    result.prepareS = watch.seconds();

    const TimedLoop loop = timedLoopOf(pass, 1, static_cast<double>(largest) / bytesPerGb, 1, result);
    takeSamples(context, loop, rule, result);
    pass.check(1);
    deriveFigures(loop, result);
    times.push_back({largest, *result.measurement.medianMs});
    result.measurement.transfers = std::move(times);
}

}  // namespace

TestKind transferKind() {
    return {.claims = namesMicrobenchmark<microbenchmark::Transfer>, .measure = measureTransfers};
}

}  // namespace tensordyno
