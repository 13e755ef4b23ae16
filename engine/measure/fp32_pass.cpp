#include "engine/measure/fp32_pass.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

constexpr double compilingSeconds = 60;

void widenRange(const Executable& executable, const Step& step, NodeId node, Ranges& ranges) {
    const Summary summary = summarise(executable.download(node));
    if (!summary.notFinite) {
        ranges[node] = std::max(ranges[node], summary.magnitude());
    } else if (executable.program().graph.isBuiltIn) {
        throw TestFailure(Status::invalid, step.describe() + " got a NaN or an infinity while it was calibrated");
    } else {
        throw TestFailure(Status::unsupported,
                          fmt::format("This model cannot be calibrated: its {} gets a NaN or an infinity in fp32. Give "
                                      "it real inputs with --input.",
                                      step.describe()));
    }
}

void runRoutine(const Context& context, Executable& executable, std::size_t routine, const std::set<NodeId>& watched,
                Ranges& ranges) {
    const Program& program = executable.program();
    std::set<NodeId> unseen = watched;
    for (auto [index, end] = program.stepsOf(routine); index < end; ++index) {
        const Step& step = program.steps[index];
        context.report(Phase::planning, static_cast<double>(index) / static_cast<double>(program.steps.size()),
                       compilingSeconds + pessimisticSeconds(step));
        for (const Operand& input : step.inputs) {
            if (unseen.erase(input.node) > 0) widenRange(executable, step, input.node, ranges);
        }
        context.device.record(executable.launches().subspan(index, 1))->run();
    }
}

}  // namespace

Fp32Pass runFp32Pass(const Context& context, Program program, const std::set<NodeId>& watched) {
    context.report(Phase::planning, 0, compilingSeconds);
    Rankings kernels = leanestFirst(listCandidates(context.device, program, KernelSet::portable, 0));
    MemoryPlan plan = planFor(program, kernels, context.device.limits());
    Executable executable(context.device, std::move(program), std::move(kernels), std::move(plan));
    context.device.anticipate(executable.launches());
    const Graph& graph = executable.program().graph;
    Fp32Pass pass;
    for (std::size_t routine = 0; routine < graph.routines.size(); ++routine) {
        for (Index repeat = 0; repeat < graph.routines[routine].repeats; ++repeat)
            runRoutine(context, executable, routine, watched, pass.ranges);
    }
    for (const Output& output : graph.outputs) pass.outputs.push_back(executable.download(output.node));
    return pass;
}

std::optional<double> distanceFrom(const Fp32Pass& pass, const Graph& graph, const KnownValues& results) {
    std::optional<double> largest;
    for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
        const NodeId node = graph.outputs[index].node;
        const double size = summarise(pass.outputs[index]).norm;
        if (graph[node].isWhole || !isFloat(graph[node].type) || size == 0) continue;
        const double distance = compareTensors(results.at(node), pass.outputs[index]).norm / size;
        if (!std::isfinite(distance)) return std::nullopt;
        largest = std::max(largest.value_or(0), distance);
    }
    return largest;
}

}  // namespace tensordyno
