// Fills a device's memory with matrix products, over and over. Each is checked just before it is overwritten, so a
// fault shows whether it struck the arithmetic or the memory.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/graph/fill.h"
#include "engine/graph/operators.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/system/sensors/monitor.h"
#include "engine/verify/step_check.h"

namespace tensordyno {
namespace {

constexpr double secondsPerPass = 0.02;
constexpr Index mostGroups = 256;  // each is recorded twice
constexpr double mostSamples = 2000;

/// Devices that share the host's memory may all burn at once.
double shareOfMemory(const DeviceInfo& device) {
    if (!device.sharedMemory) return 0.95;
    return device.kind == DeviceKind::cpu ? 0.6 : 0.25;
}

/// Where arithmetic is slow, the product is shallow, so that it still gets round the memory.
Graph productFor(const DeviceInfo& device, Index bytes) {
    constexpr Index fewestOutputs = 16;
    constexpr Index smallestSide = 32;
    const bool isCard = device.kind == DeviceKind::discreteGpu;
    Index side = isCard ? 4096 : 1024;
    while (side > smallestSide && fewestOutputs * side * side * bytesOf(DataType::float32) > bytes) side /= 2;
    const Index depth = isCard ? side : side / 4;
    const Fill fill{.deviation = std::pow(static_cast<double>(depth), -0.25)};
    Graph graph;
    graph.scope.layer = "load";
    const Value a = source(graph, Op::input, "a", {side, 1, 1, depth}, fill);
    const Value product = conv(a, source(graph, Op::input, "b", {side, 1, 1, depth}, fill), {});
    graph.outputs.push_back({Role::gradient, "product", product.id});  // then no kernel may add atomically
    return graph;
}

/// The product with one of two first factors, which take turns in each place, so that a lost write shows too.
struct Turn {
    Launch launch;
    std::vector<std::byte> checksums;
};

Turn prepareTurn(const Executable& executable, int number, Scratch& scratch) {
    Turn turn{executable.launches().front()};
    const Step& step = *turn.launch.step;
    const Operand& first = step.inputs[0];
    KnownValues inputs = executable.inputsOf(0);
    inputs.at(first.node) =
        fillTensor(first.layout, executable.program().graph[first.node].fill, std::to_string(number));
    turn.launch.inputs[0] = scratch.upload(inputs.at(first.node).bytes());
    turn.launch.afterBarrier = true;
    const Outcome outcome = runAlone(executable.device(), turn.launch);
    if (const CheckOutcome verdict = checkStep(executable.program(), step, inputs, outcome.outputs); verdict.fault)
        throw TestFailure(Status::invalid, describeFault(step, turn.launch.candidate, *verdict.fault));
    turn.checksums.resize(layoutOfChecksums(step.outputs[0].layout.bytes()).bytes());
    computeChecksums(outcome.outputs[0].bytes(), turn.checksums.data());
    return turn;
}

class Load {
public:
    Load(const Context& context, const Executable& executable, Index bytes)
        : context_(context),
          scratch_(context.device),
          turns_{prepareTurn(executable, 0, scratch_), prepareTurn(executable, 1, scratch_)} {
        const Operand& output = turns_[0].launch.step->outputs[0];
        checksum_ = {.inputs = {output},
                     .outputs = {{.layout = layoutOfChecksums(output.layout.bytes())}},
                     .utility = UtilityKernel()};
        const Index places =
            std::max<Index>((bytes - 2 * turns_[0].launch.inputs[0].bytes) / (output.layout.bytes() + sumsPitch()), 1);
        const auto forTime = static_cast<Index>(secondsPerPass / std::max(turns_[0].launch.expectedSeconds, 1e-5));
        const Index groups = std::clamp<Index>(places / std::max<Index>(forTime, 1), 1, mostGroups);
        perGroup_ = places / groups;
        sums_ = scratch_.allocate(perGroup_ * sumsPitch());
        allocate(groups * perGroup_, output.layout.bytes());
        for (Index group = 0; group < groups; ++group) {
            context.report(Phase::compiling, static_cast<double>(group) / static_cast<double>(groups), passSeconds());
            groups_.push_back({.passes = {record(group, 0), record(group, 1)}});
            groups_.back().passes[0]->run();  // what it finds there is nothing yet
        }
    }

    Index bytes() const { return std::ssize(places_) * places_.front().bytes; }
    Index macsPerPass() const { return perGroup_ * turns_[0].launch.step->macs; }
    double passSeconds() const { return static_cast<double>(perGroup_) * turns_[0].launch.expectedSeconds; }
    Index checkedOutputs() const { return checkedOutputs_; }

    /// Checks and overwrites the next group, and returns the device's time for it.
    std::optional<double> advance() {
        Group& group = groups_[next_];
        const std::optional<double> seconds = group.passes.at(1 - group.turn)->run();
        judge(static_cast<Index>(next_));
        group.turn = 1 - group.turn;
        next_ = (next_ + 1) % groups_.size();
        return seconds;
    }

    void checkWhatIsLeft() {
        for (Index group = 0; group < std::ssize(groups_); ++group) {
            context_.report(Phase::measuring, 1, passSeconds());
            record(group, std::nullopt)->run();
            judge(group);
        }
    }

private:
    struct Group {
        std::array<std::unique_ptr<Pass>, 2> passes;
        std::size_t turn = 0;  ///< of the pass that ran last
    };

    Index sumsPitch() const { return roundUp(checksum_.outputs[0].layout.bytes(), regionAlignment); }
    const Turn& turnAt(Index place, std::size_t turn) const {
        return turns_.at((static_cast<std::size_t>(place) + turn) % 2);
    }

    void allocate(Index count, Index bytes) {
        const Index perBuffer =
            std::max<Index>(std::min(context_.device.limits().largestBufferBytes, Index{1} << 30) / bytes, 1);
        while (std::ssize(places_) < count) {
            const Region buffer = scratch_.allocate(std::min(perBuffer, count - std::ssize(places_)) * bytes);
            for (Index offset = 0; offset < buffer.bytes; offset += bytes)
                places_.push_back({buffer.buffer, offset, bytes});
        }
    }

    /// With no turn, it only makes the checksums.
    std::unique_ptr<Pass> record(Index group, std::optional<std::size_t> turn) const {
        std::vector<Launch> launches;
        for (Index own = 0; own < perGroup_; ++own) {
            const Index place = group * perGroup_ + own;
            const Region sums{sums_.buffer, own * sumsPitch(), checksum_.outputs[0].layout.bytes()};
            launches.push_back({.step = &checksum_, .inputs = {places_[place]}, .outputs = {sums}});
            if (!turn) continue;
            launches.push_back(turnAt(place, *turn).launch);
            launches.back().outputs = {places_[place]};
        }
        return context_.device.record(launches);
    }

    void judge(Index group) {
        std::vector<std::byte> found(sums_.bytes);
        context_.device.download(sums_, found);
        context_.device.poison(sums_);
        for (Index own = 0; own < perGroup_; ++own, ++checkedOutputs_) {
            const Index place = group * perGroup_ + own;
            const std::vector<std::byte>& right = turnAt(place, groups_[group].turn).checksums;
            if (std::equal(right.begin(), right.end(), found.begin() + own * sumsPitch())) continue;
            throw TestFailure(
                Status::invalid,
                fmt::format("after {:.0f} s and {} right outputs, the one at {} of the {} in use had a wrong checksum",
                            watch_.seconds(), checkedOutputs_, formatBytes(place * places_[place].bytes),
                            formatBytes(bytes())));
        }
    }

    const Context& context_;
    Scratch scratch_;
    std::array<Turn, 2> turns_;
    Step checksum_;
    Index perGroup_ = 1;
    Region sums_;
    std::vector<Region> places_;
    std::vector<Group> groups_;
    std::size_t next_ = 0;
    Index checkedOutputs_ = 0;
    Stopwatch watch_;
};

/// A sample is the mean of the passes in so many seconds.
TimedLoop timedLoopOf(Load& load, double secondsPerSample, Result& result) {
    const auto runTimed = [&load, &result, secondsPerSample] {
        const Stopwatch watch;
        Index passes = 0;
        std::optional<double> deviceSeconds;
        for (; passes == 0 || watch.seconds() < secondsPerSample; ++passes) {
            if (const std::optional<double> seconds = load.advance())
                deviceSeconds = deviceSeconds.value_or(0) + *seconds;
        }
        const double toMs = msPerSecond / static_cast<double>(passes);
        result.measurement.samplesMs.push_back(watch.seconds() * toMs);
        if (deviceSeconds) result.measurement.deviceSamplesMs.push_back(*deviceSeconds * toMs);
        return passes;
    };
    return {2 * static_cast<double>(load.macsPerPass()) / flopsPerTflop, load.passSeconds() + secondsPerSample,
            [&load] { load.advance(); }, runTimed, false};
}

void runLoad(const Context& context, const Test& test, Result& result) {
    const Stopwatch watch;
    const DeviceInfo& device = context.device.info();
    requirePrecision(device, test.precision);
    result.notes = context.device.notes(test.kernels);
    const auto share =
        static_cast<Index>(shareOfMemory(device) * static_cast<double>(context.device.limits().budgetBytes));
    const Index bytes = std::min(share, context.memoryLimit.value_or(share));
    const Prepared prepared = prepareGraph(context, productFor(device, bytes), result);
    Load load(context, *prepared.executable, bytes - *result.memoryBytes);
    *result.memoryBytes += load.bytes();
    result.flops = 2 * load.macsPerPass();
    result.prepareS = watch.seconds();

    const TimedLoop loop = timedLoopOf(load, test.rule.durationS.value_or(0) / mostSamples, result);
    takeSamples(context, loop, test.rule, result);
    load.checkWhatIsLeft();
    result.checkedOutputs = load.checkedOutputs();
    deriveFigures(loop, result);
}

void burnIn(const Context& context, const Test& test, Result& result) {
    const auto errorsNow = [&] {
        return context.sensors != nullptr ? context.sensors->inspect().eccErrors : std::nullopt;
    };
    const std::optional<EccErrors> before = errorsNow();
    const auto noteErrors = [&] {
        if (const std::optional<EccErrors> after = errorsNow(); before && after)
            result.newEccErrors = {after->corrected - before->corrected, after->uncorrected - before->uncorrected};
    };
    try {
        runLoad(context, test, result);
    } catch (const TestFailure&) {
        noteErrors();
        throw;
    }
    noteErrors();
}

}  // namespace

TestKind burnInKind() { return {.claims = namesMicrobenchmark<microbenchmark::BurnIn>, .measure = burnIn}; }

}  // namespace tensordyno
