#include "engine/verify/whole_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/runtime/trial.h"
#include "engine/verify/part_check.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

constexpr Index guardBytes = 4 * regionAlignment;

/// Regions between NaNs: reading beyond one spoils the result, and writing beyond one is seen.
class GuardedMemory {
public:
    explicit GuardedMemory(Device& device) : device_(device), scratch_(device) {}

    Region allocate(Index bytes) {
        const Region whole = scratch_.allocate(roundUp(bytes, regionAlignment) + 2 * guardBytes);
        device_.poison(whole);
        return regions_.emplace_back(Region{whole.buffer, guardBytes, bytes});
    }

    Region upload(std::span<const std::byte> bytes) {
        const Region region = allocate(std::ssize(bytes));
        device_.upload(region, bytes);
        return region;
    }

    bool guardsAreIntact() const {
        std::vector<std::byte> guard(guardBytes);
        for (const Region& region : regions_) {
            for (const Index offset : {Index{0}, region.offset + region.bytes}) {
                device_.download({region.buffer, offset, guardBytes}, guard);
                if (std::ranges::count(guard, std::byte{0xff}) != guardBytes) return false;
            }
        }
        return true;
    }

private:
    Device& device_;
    Scratch scratch_;
    std::vector<Region> regions_;
};

Launch launchOf(Device& device, const Step& step, const Candidate& candidate, const KnownValues& inputs,
                GuardedMemory& memory) {
    Launch launch{.step = &step, .candidate = candidate, .workspace = memory.allocate(candidate.workspaceBytes)};
    for (const Operand& input : step.inputs) launch.inputs.push_back(memory.upload(inputs.at(input.node).bytes()));
    if (candidate.packedBytes > 0) {
        launch.inputs[filterSlot] = memory.allocate(candidate.packedBytes);
        device.pack(step, candidate, inputs.at(step.inputs[filterSlot].node), launch.inputs[filterSlot]);
    }
    for (const Operand& output : step.outputs) {
        const std::optional<std::size_t> slot = step.inputUpdatedBy(output);
        launch.outputs.push_back(slot ? launch.inputs[*slot] : memory.allocate(output.layout.bytes()));
    }
    return launch;
}

/// A 32-bit output of 16-bit inputs shows whether the sum was kept in 32 bits.
double toleranceOf(const Step& step, DataType output) {
    if (!isFloat(output)) return 0;
    if (step.multipliesFloat8s()) return tensordyno::toleranceOf(step);
    if (step.multipliesLevels() && step.epilogue.terms.size() == 1) return 0;  // bare integer sums
    if (roundsWeights(step) || isLevels(output)) return tensordyno::toleranceOf(step);
    return tensordyno::toleranceOf(step.allowsTf32 ? Precision::tf32 : *infoOf(output).precision);
}

std::vector<HostTensor> exactOutputs(const Graph& graph, const Step& step, const KnownValues& inputs) {
    std::vector<HostTensor> outputs;
    outputs.reserve(step.outputs.size());
    for (const Operand& output : step.outputs) outputs.push_back(exactValue(graph, inputs, output.node));
    return outputs;
}

std::optional<std::string> compareWhole(const Step& step, std::span<const HostTensor> outputs,
                                        std::span<const HostTensor> exact) {
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        const double tolerance = toleranceOf(step, outputs[slot].layout().type);
        const double error = compareTensors(outputs[slot], exact[slot]).norm;
        const double size = summarise(exact[slot]).norm;
        if (error > tolerance * size)
            return fmt::format("has a relative error of {:.2g} in output {}, where {:g} is allowed", error / size, slot,
                               tolerance);
    }
    return std::nullopt;
}

void addRounded(const Step& step, std::span<const HostTensor> exact, KnownValues& values) {
    for (std::size_t slot = 0; slot < exact.size(); ++slot)
        values.emplace(step.outputs[slot].node, exact[slot].convertedTo(step.outputs[slot].layout));
}

}  // namespace

HostTensor exactValue(const Graph& graph, const KnownValues& inputs, NodeId node) {
    HostTensor value(Layout::dense(DataType::float64, graph[node].shape));
    forEachSegment(graph[node].shape, [&](const Segment& segment) {
        Exact exact{};
        Evaluator(graph, inputs).evaluate(node, segment, exact);
        value.write(segment, exact.values.data());
    });
    return value;
}

void forEachExactStep(const Program& program, const std::function<void(const ExactStep&)>& visit) {
    KnownValues values;
    for (TensorId id = 0; id < program.tensors.size(); ++id) {
        if (program.tensors[id].isUploaded()) values.emplace(program.tensors[id].node, program.startingValue(id));
    }
    for (const Step& step : program.steps) {
        ExactStep exact{program.graph, step, values};
        if (step.parts.empty()) exact.outputs = exactOutputs(program.graph, step, values);
        visit(exact);
        for (const Step* part : step.plainParts()) {
            if (part != &step) exact.outputs = exactOutputs(program.graph, *part, values);
            addRounded(*part, exact.outputs, values);
        }
        if (&step != &program.steps.back() && (&step + 1)->routine == step.routine) continue;
        for (const auto& [target, value] : program.graph.updates) {
            if (program.graph[value].routine != step.routine) continue;
            values.at(target) = values.at(value).convertedTo(values.at(value).layout());
        }
    }
}

std::optional<std::string> checkWhole(Device& device, const ExactStep& exact, const Candidate& candidate) {
    GuardedMemory memory(device);
    const std::vector<HostTensor> outputs =
        runAlone(device, launchOf(device, exact.step, candidate, exact.inputs, memory)).outputs;
    if (!memory.guardsAreIntact()) return "wrote beyond its tensors";
    if (std::optional<std::string> fault = scanOutputs(outputs)) return fault;
    if (exact.step.parts.empty()) return compareWhole(exact.step, outputs, exact.outputs);
    for (const PartValues& part : splitIntoParts(exact.step, exact.inputs, outputs)) {
        if (const auto fault = compareWhole(part.step, part.outputs, exactOutputs(exact.graph, part.step, part.inputs)))
            return inPart(exact.step, part.step, *fault);
    }
    return std::nullopt;
}

}  // namespace tensordyno
