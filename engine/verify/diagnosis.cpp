#include "engine/verify/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/runtime/trial.h"
#include "engine/verify/step_check.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

// A smaller gradient, such as that of two biases, can be zero by chance.
constexpr Index fewestTellingValues = 16;

bool areEqual(std::span<const std::byte> first, std::span<const std::byte> second) {
    return std::memcmp(first.data(), second.data(), first.size()) == 0;
}

bool hasEqualRows(const HostTensor& tensor) {
    const std::span<const std::byte> bytes = tensor.bytes();
    const std::size_t row = bytes.size() / tensor.layout().rows();
    return row < bytes.size() && areEqual(bytes.subspan(row), bytes);
}

Finding findingAt(const Node& node, std::string_view text) {
    return {node.scope.layer, fmt::format("layer {}: {}", node.scope.layer, text)};
}

std::optional<std::string> symptomOf(const Output& output, const HostTensor& value) {
    const Summary summary = summarise(value);
    const bool isGradient = output.role == Role::gradient || output.role == Role::predictionGradient;
    const std::string name = fmt::format("the {}{}", isGradient ? "gradient of " : "", output.name);
    if (summary.notFinite) return name + " held a NaN or an infinity";
    if (output.role == Role::prediction && hasEqualRows(value)) return name + " were the same for every input";
    if (isGradient && summary.norm == 0 && elementsOf(value.layout().shape) >= fewestTellingValues)
        return name + " was zero";
    return std::nullopt;
}

std::optional<Finding> findSpoiltState(const Graph& graph, const KnownValues& state, bool ofForwardPass) {
    for (const auto& [id, value] : state) {
        const Node& node = graph[id];
        const bool isRunningStatistic = node.op == Op::state && node.scope.stage == Stage::forward;
        if (isRunningStatistic == ofForwardPass && summarise(value).notFinite)
            return findingAt(node, node.name + " became a NaN or an infinity");
    }
    return std::nullopt;
}

/// A recurrent layer's first product may rightly be the same for every input, since its state is a constant.
bool shouldVary(const Step& step) {
    return step.scope.stage == Stage::forward && step.macs > 0 && !step.inputs.front().constant;
}

}  // namespace

KnownValues downloadState(const Executable& executable) {
    KnownValues state;
    for (const Update& update : executable.program().graph.updates)
        state.emplace(update.target, executable.download(update.target));
    return state;
}

void uploadValues(const Executable& executable, const KnownValues& values) {
    for (const auto& [node, value] : values) executable.device().upload(executable.regionOf(node), value.bytes());
}

std::optional<Finding> findSymptom(const Executable& executable, const KnownValues& before, const KnownValues& after) {
    const Program& program = executable.program();
    const Graph& graph = program.graph;
    // Running statistics are all that is left of the forward pass's inner layers.
    if (auto finding = findSpoiltState(graph, after, true)) return finding;
    std::vector<Output> outputs = graph.outputs;
    std::ranges::sort(outputs, {}, [&](const Output& output) { return program.tensorOf.at(output.node); });
    for (const Output& output : outputs) {
        if (const auto symptom = symptomOf(output, executable.download(output.node)))
            return findingAt(graph[output.node], *symptom);
    }
    for (const auto& [id, value] : after) {
        const Node& node = graph[id];
        if (node.op == Op::parameter && elementsOf(node.shape) >= fewestTellingValues &&
            areEqual(value.bytes(), before.at(id).bytes()))
            return findingAt(node, node.name + " has a gradient, but did not change");
    }
    return findSpoiltState(graph, after, false);
}

std::optional<Finding> findCause(const Context& context, const Executable& executable, const KnownValues& before) {
    const Program& program = executable.program();
    uploadValues(executable, before);
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        const Step& step = program.steps[index];
        const Launch& launch = executable.launches()[index];
        context.report(Phase::checking, static_cast<double>(index) / static_cast<double>(program.steps.size()),
                       pessimisticSeconds(step));
        const KnownValues inputs = executable.inputsOf(index);
        const Outcome outcome = runAlone(executable.device(), launch);
        if (const auto fault = checkStep(program, step, inputs, outcome.outputs).fault)
            return Finding{step.scope.layer, describeFault(step, launch.candidate, *fault)};
        if (shouldVary(step) && hasEqualRows(outcome.outputs.front()))
            return Finding{step.scope.layer, step.describe() + ": its output was the same for every input"};
    }
    return std::nullopt;
}

}  // namespace tensordyno
