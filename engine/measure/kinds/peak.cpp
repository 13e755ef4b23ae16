#include "engine/measure/kinds/peak.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/methods.h"
#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/graph/operators.h"
#include "engine/measure/kinds/microbenchmarks.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/tune/attempts.h"
#include "engine/tune/tuning_cache.h"

namespace tensordyno {
namespace {

constexpr double compilingSeconds = 20;

/// The arithmetic utility kernel, at a size that takes a device long enough to be timed.
class Loop {
public:
    Loop(const Context& context, Units units, Precision precision, PeakLoop loop)
        : device_(context.device), loop_(std::move(loop)), blocks_(loop_.fewestBlocks) {
        constexpr double usualSeconds = 0.03;
        constexpr double longestSeconds = 0.4;
        constexpr double overheadFactor = 20;
        constexpr Index quadBytes = 16;
        const Index fitting = availableBytes(context) / (loop_.threadsPerBlock * quadBytes);
        loop_.mostBlocks = std::clamp(fitting, loop_.fewestBlocks, loop_.mostBlocks);
        step_.utility = {UtilityKernel::Kind::arithmetic, units, precision, 2};
        record();
        // On a busy processor, threads wait so long for their turn that even the shortest loop seems long enough.
        const bool waits = device_.info().kind == DeviceKind::cpu;
        const double wantedSeconds = std::clamp(waits ? overheadFactor * seconds_ : 0, usualSeconds, longestSeconds);
        while (seconds_ < wantedSeconds / 2 && grow(wantedSeconds / seconds_)) record();
    }

    Pass& pass() const { return *pass_; }
    double seconds() const { return seconds_; }
    Index bytes() const { return output_.bytes; }

    Index operations() const {
        return 2 * blocks_ * loop_.threadsPerBlock * loop_.chains * loop_.macsPerStep * stepsPerRound *
               step_.utility->rounds;
    }

    /// Runs it once more on a spoilt output. Every thread's sums must be exact.
    void check() const {
        device_.poison(output_);
        pass_->run();
        const HostTensor output = downloadTensor(device_, output_, step_.outputs[0].layout);
        for (Index thread = 0; thread < output.layout().rows(); ++thread) {
            if (output.at(thread, 0) == totalOf(thread) &&
                output.at(thread, 1) == static_cast<double>(step_.utility->rounds))
                continue;
            throw TestFailure(Status::invalid, fmt::format("a loop of {} came to {:g} where {:g} is right",
                                                           loop_.instruction, output.at(thread, 0), totalOf(thread)));
        }
    }

private:
    double totalOf(Index thread) const {
        const Index owner = step_.utility->units == Units::matrix ? thread / loop_.threadsPerBlock : thread;
        Index total = 0;
        for (Index chain = 0; chain < loop_.chains; ++chain)
            total += (chain + 1) * (startOfChain(owner, chain) + stepsPerRound * loop_.depth);
        return static_cast<double>(total);
    }

    /// First enough rounds to outweigh a thread's start, then enough blocks, and then more rounds. False at the limit.
    bool grow(double wantedFactor) {
        constexpr Index enoughRounds = 128;
        constexpr Index mostRounds = 1 << 23;  // a float counts them
        const auto factor = static_cast<Index>(std::clamp(wantedFactor, 2.0, 8.0));
        Index& rounds = step_.utility->rounds;
        if (rounds >= enoughRounds && blocks_ < loop_.mostBlocks) {
            blocks_ = std::min(blocks_ * factor, loop_.mostBlocks);
            return true;
        }
        if (rounds * factor > mostRounds) return false;
        rounds *= factor;
        return true;
    }

    void record() {
        pass_.reset();
        step_.outputs = {{.layout = Layout::dense(DataType::float32, {blocks_ * loop_.threadsPerBlock, 4})}};
        buffer_ = device_.allocate(roundUp(step_.outputs[0].layout.bytes(), regionAlignment));
        output_ = {buffer_.get(), 0, step_.outputs[0].layout.bytes()};
        const Launch launch{.step = &step_, .outputs = {output_}};
        pass_ = device_.record({&launch, 1});
        seconds_ = std::min(timePass(*pass_), timePass(*pass_));
    }

    Device& device_;
    PeakLoop loop_;
    Index blocks_;
    Step step_;
    std::unique_ptr<Buffer> buffer_;
    Region output_;
    std::unique_ptr<Pass> pass_;
    double seconds_ = 0;
};

double brieflyTimed(const Loop& loop) {
    constexpr std::size_t timings = 5;
    std::vector<double> seconds(timings);
    for (double& each : seconds) each = timePass(loop.pass());
    loop.check();
    return static_cast<double>(loop.operations()) / std::ranges::min(seconds);
}

/// It only adds to a test's result, so it must not cost that.
double attemptLoop(const Context& context, Units units, Precision precision, const PeakLoop& loop) {
    const std::string kernel = fmt::format("the loop of {} in {}", loop.instruction, nameOf(precision));
    if (context.cache.sitsOut(kernel)) throw TestFailure(Status::unsupported, describeFatal(kernel) + ".");
    double speed = 0;
    attempt(context, kernel, {Phase::measuring, 1, compilingSeconds},
            [&] { speed = brieflyTimed(Loop(context, units, precision, loop)); });
    return speed;
}

double peakBytesPerSecond(Context context) {
    constexpr std::int64_t timings = 5;
    context.warmUpS = 0;
    context.sensors = nullptr;
    context.profiles = false;
    context.listener = [listener = context.listener](const Event& event) {
        if (const auto* progress = std::get_if<Progress>(&event))
            listener(Progress{Phase::measuring, 1, progress->patienceS});
    };
    Result own;
    measureBandwidth(context, {.iterations = timings}, own);
    return *own.throughput * bytesPerGb;
}

}  // namespace

void measureArithmetic(const Context& context, Units units, const Test& test, Result& result) {
    const Stopwatch watch;
    const std::optional<PeakLoop> found = context.device.peakLoop(units, test.precision);
    if (!found) {
        throw TestFailure(Status::unsupported,
                          fmt::format("This device offers no {} instruction for that precision that Tensordyno knows.",
                                      nameOf(units)));
    }
    context.report(Phase::compiling, 0, compilingSeconds);
    const Loop loop(context, units, test.precision, *found);
    loop.check();
    result.flops = loop.operations();
    result.memoryBytes = loop.bytes();
    result.kernelsUsed = {{std::string(portableLibrary), "loop: " + found->instruction, {}}};
    const bool widens = test.precision != Precision::fp64 && (units == Units::matrix || found->depth > 1);
    result.accumulator =
        test.precision == Precision::int8 ? "int32" : nameOf(widens ? Precision::fp32 : test.precision);
    result.worstError = 0;
    if (found->caveat) result.notes.push_back(*found->caveat);
    result.prepareS = watch.seconds();

    const TimedLoop loop =
        timedLoopOf(loop.pass(), 1, static_cast<double>(loop.operations()) / flopsPerTflop, loop.seconds(), result);
    takeSamples(context, loop, test.rule, result);
    loop.check();
    deriveFigures(loop, result);
}

void measureBandwidth(const Context& context, const PassRule& rule, Result& result) {
    constexpr Index beyondAnyCache = 512 << 20;
    constexpr Index channels = 1024;
    constexpr Index rowBytes = channels * bytesOf(DataType::float32);
    constexpr Index copiesWhileChecking = 8;
    const Index rows = std::max<Index>(std::min({beyondAnyCache, availableBytes(context) / copiesWhileChecking,
                                                 context.device.limits().largestBufferBytes}) /
                                           rowBytes,
                                       1);
    if (rows * rowBytes < beyondAnyCache)
        result.notes.push_back(
            fmt::format("{} it read only {}, which a cache may hold.", littleMemoryLead, formatBytes(rows * rowBytes)));
    Graph graph;
    graph.scope.layer = "scaling";
    const Value y = source(graph, Op::input, "x", {rows, channels}, {.deviation = 1}) * 1.5;
    graph.outputs.push_back({Role::prediction, "y", y.id});
    measureGraph(context, graph, 2 * static_cast<double>(rows * rowBytes) / bytesPerGb, Repeats::asNeeded, rule,
                 result);
}

std::optional<double> peakFlopsPerSecond(const Context& context, Precision precision) {
    const auto has = [&](Units units) { return context.device.peakLoop(units, precision).has_value(); };
    if (context.device.info().kind == DeviceKind::cpu && !has(Units::vector)) return std::nullopt;
    // Without matrix units, kernels compute in 32 bits whatever they store.
    std::set<std::pair<Units, Precision>> ways{{Units::matrix, precision}, {Units::vector, precision}};
    if (!has(Units::matrix)) ways.emplace(Units::vector, Precision::fp32);
    std::optional<double> best;
    for (const auto& [units, factors] : ways) {
        const std::optional<PeakLoop> found = context.device.peakLoop(units, factors);
        if (!found) continue;
        if (found->caveat) return std::nullopt;
        best = std::max(best.value_or(0), attemptLoop(context, units, factors, *found));
    }
    return best;
}

void addCeilings(const Context& context, Result& result) {
    if (result.flops <= 0 || isOneOf<microbenchmark::Arithmetic>(microbenchmarkNamed(result.model))) return;
    context.report(Phase::measuring, 1, compilingSeconds);
    try {
        std::optional<double> peak = peakFlopsPerSecond(context, result.precision);
        if (peak && !canBePeak(*peak, result)) peak = peakFlopsPerSecond(context, result.precision);
        if (peak && canBePeak(*peak, result)) result.peakFlopsPerS = peak;
        if (!result.profile.empty()) result.peakBytesPerS = peakBytesPerSecond(context);
    } catch (const TestFailure& failure) {
        if (failure.status == Status::crashed) throw;
        result.notes.push_back(fmt::format("The device's peak could not be measured: {}", failure.what()));
    }
}

}  // namespace tensordyno
