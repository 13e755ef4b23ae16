// tensordyno-steps: how long every candidate takes for each distinct step of a model. It is for work on the kernels,
// and checks nothing.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/graph/fill.h"
#include "engine/models/zoo.h"
#include "engine/runtime/backends.h"
#include "engine/runtime/executable.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/system/platform.h"

namespace tensordyno::testing {
namespace {

constexpr int badUsage = 2;

constexpr auto usage = R"(Usage: tensordyno-steps DEVICE PRECISION MODE MODEL[:BATCH]...
Prints a JSON line for each distinct step, and one for the whole pass with the fastest candidates.
TENSORDYNO_KERNEL_CACHE names a folder to keep compiled kernels in.
)";

Test testOf(const std::string& workload, Precision precision, Mode mode) {
    const std::size_t colon = workload.find(':');
    Test test{.model = workload.substr(0, colon), .mode = mode, .precision = precision};
    for (const ModelInfo& model : builtInModels()) {
        if (model.name == test.model) test.batch = model.defaultBatch;
    }
    if (colon != std::string::npos) test.batch = std::stoll(workload.substr(colon + 1));
    return test;
}

double leastMicroseconds(Pass& pass) {
    constexpr int timings = 4;
    double least = timePass(pass);
    for (int count = 1; count < timings; ++count) least = std::min(least, timePass(pass));
    return least * 1e6;
}

/// Memory that all steps share: a place for each slot, with random inputs, since zeros run faster than real data.
class Bench {
public:
    Bench(Device& device, const Program& program, const Rankings& candidates) : device_(device), scratch_(device) {
        Index workspaceBytes = 0;
        for (std::size_t index = 0; index < program.steps.size(); ++index) {
            const Step& step = program.steps[index];
            for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) reserve(keyOf(step, slot), step.inputs[slot]);
            for (std::size_t slot = 0; slot < step.outputs.size(); ++slot) reserve({slot, {}}, step.outputs[slot]);
            for (const Candidate& each : candidates[index])
                workspaceBytes = std::max(workspaceBytes, each.workspaceBytes);
        }
        workspace_ = scratch_.allocate(workspaceBytes);
        for (auto& [key, region] : regions_) {
            region = scratch_.allocate(region.bytes);
            if (key.second) fillRandomly(region, *key.second);
        }
    }

    Launch launchOf(const Step& step, const Candidate& candidate) const {
        Launch launch{.step = &step, .candidate = candidate};
        for (std::size_t slot = 0; slot < step.inputs.size(); ++slot)
            launch.inputs.push_back(partOf(keyOf(step, slot), step.inputs[slot]));
        for (std::size_t slot = 0; slot < step.outputs.size(); ++slot)
            launch.outputs.push_back(partOf({slot, {}}, step.outputs[slot]));
        if (candidate.workspaceBytes > 0) launch.workspace = {workspace_.buffer, 0, candidate.workspaceBytes};
        return launch;
    }

private:
    using Key = std::pair<std::size_t, std::optional<DataType>>;  // an output has no type

    static Key keyOf(const Step& step, std::size_t slot) { return {slot, step.inputs[slot].layout.type}; }
    Region partOf(const Key& key, const Operand& operand) const {
        return {regions_.at(key).buffer, 0, operand.layout.bytes()};
    }
    void reserve(const Key& key, const Operand& operand) {
        regions_[key].bytes = std::max(regions_[key].bytes, operand.layout.bytes());
    }

    void fillRandomly(const Region& region, DataType type) {
        constexpr Index mostValues = Index{1} << 22;
        const Layout layout = Layout::dense(type, {std::min(mostValues, region.bytes / bytesOf(type))});
        const HostTensor values = fillTensor(layout, {.deviation = 0.2}, "steps");
        for (Index offset = 0; offset < region.bytes; offset += layout.bytes()) {
            const Index bytes = std::min(layout.bytes(), region.bytes - offset);
            device_.upload({region.buffer, offset, bytes}, values.bytes().first(bytes));
        }
    }

    Device& device_;
    Scratch scratch_;
    std::map<Key, Region> regions_;
    Region workspace_;
};

std::string shapesOf(const std::vector<Operand>& operands) {
    std::vector<std::string> shapes(operands.size());
    std::ranges::transform(operands, shapes.begin(),
                           [](const Operand& each) { return describeShape(each.layout.shape); });
    return fmt::format("{}", fmt::join(shapes, " "));
}

/// Prints the step's line, and moves the fastest candidate to the front.
void timeStep(Device& device, const Bench& bench, const Step& step, Index uses, std::vector<Candidate>& candidates) {
    constexpr std::size_t copies = 4;  // so that the cost of submitting counts less
    std::map<std::string, double> times;
    for (const Candidate& candidate : candidates) {
        const std::vector<Launch> launches(copies, bench.launchOf(step, candidate));
        times[candidate.name] = leastMicroseconds(*device.record(launches)) / copies;
    }
    std::ranges::sort(candidates, {}, [&](const Candidate& each) { return times.at(each.name); });
    std::vector<std::string> fields(candidates.size());
    std::ranges::transform(candidates, fields.begin(), [&](const Candidate& each) {
        return fmt::format(R"("{}": {:.1f})", each.name, times.at(each.name));
    });
    fmt::print(
        R"({{"step": "{}", "uses": {}, "inputs": "{}", "outputs": "{}", "flops": {}, "bytes": {}, "us": {{{}}}}})"
        "\n",
        step.describe(), uses, shapesOf(step.inputs), shapesOf(step.outputs), 2 * step.macs, step.bytes(),
        fmt::join(fields, ", "));
}

void timeSteps(Device& device, const Program& program, Rankings& candidates) {
    const Bench bench(device, program, candidates);
    std::vector<Launch> everything;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] == index) addLaunches(everything, program.steps[index], candidates[index]);
    }
    device.anticipate(everything);
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] == index) {
            timeStep(device, bench, program.steps[index], std::ranges::count(program.firstAlike, index),
                     candidates[index]);
        }
        candidates[index] = candidates[program.firstAlike[index]];
    }
}

void timeModel(Device& device, const Test& test) {
    const Stopwatch watch;
    Program program = compileFor(device, buildModel(test).graph, test.precision);
    Rankings candidates = listCandidates(device, program, KernelSet::best, defaultWorkspaceLimit);
    timeSteps(device, program, candidates);
    MemoryPlan plan = planFor(program, candidates, device.limits());
    Executable executable(device, std::move(program), std::move(candidates), std::move(plan));
    for (std::size_t index = 0; index < executable.launches().size(); ++index) executable.setExpectedSeconds(index, 0);
    const double microseconds = leastMicroseconds(*executable.record());
    fmt::print(R"({{"pass": "{} {} {} {}", "batch": {}, "steps": {}, "us": {:.1f}, "wall_s": {:.1f}}})"
               "\n",
               device.info().id, test.model, nameOf(test.mode), nameOf(test.precision), test.batch,
               executable.launches().size(), microseconds, watch.seconds());
    std::fflush(stdout);
}

int run(const std::vector<std::string>& arguments) {
    constexpr std::size_t firstModel = 3;
    if (arguments.size() <= firstModel) {
        std::fputs(usage, stderr);
        return badUsage;
    }
    const auto precision = parseName<Precision>(arguments[1]);
    const auto mode = parseName<Mode>(arguments[2]);
    const std::unique_ptr<Device> device = openDevice(arguments[0], pathFromEnvironment("TENSORDYNO_KERNEL_CACHE"));
    if (!device->limits().compiling.padsRows) throw UsageError("it times only the GPU backends");
    for (const std::string& workload : std::span(arguments).subspan(firstModel))
        timeModel(*device, testOf(workload, precision, mode));
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tensordyno::testing

int main(int argc, char** argv) {
    try {
        return tensordyno::testing::run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "tensordyno-steps: %s\n", error.what());
        return tensordyno::testing::badUsage;
    }
}
