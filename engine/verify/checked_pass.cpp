#include "engine/verify/checked_pass.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/graph/training.h"
#include "engine/runtime/trial.h"
#include "engine/verify/definition_check.h"
#include "engine/verify/part_check.h"
#include "engine/verify/spot_check.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

[[noreturn]] void fail(const std::string& fault) { throw TestFailure(Status::invalid, fault); }

std::string_view adviceOn(Precision precision) {
    switch (precision) {
        case Precision::fp32: return "";
        case Precision::fp16: return " Try bf16 or fp32.";
        case Precision::fp8:
        case Precision::int8:
            return " Rounding to 8 bits makes zeros, which a logarithm or a division cannot take. Try fp32.";
        default: return " Try fp32.";
    }
}

[[noreturn]] void failForDoubt(const Program& program, const Step& step, const std::string& doubt) {
    throw TestFailure(
        Status::unsupported,
        fmt::format("This model cannot be checked in {}: its {} {}. That says nothing about the device.{}",
                    nameOf(program.precision), step.describe(), doubt, adviceOn(program.precision)));
}

std::string nameResult(const Graph& graph, const Output& output) {
    const std::string& layer = graph[output.node].scope.layer;
    if (output.role == Role::gradient) return fmt::format("layer {}: the gradient of {}", layer, output.name);
    return fmt::format("layer {}: the {}{}", layer, output.role == Role::predictionGradient ? "gradient of the " : "",
                       output.name);
}

/// The best other kernel whose own memory is to be had, preferably from another library.
std::optional<Candidate> chooseRival(const Executable& executable, std::size_t index, Index spareBytes) {
    const Launch& launch = executable.launches()[index];
    const Index filterBytes = launch.candidate.packedBytes > 0 ? launch.step->inputs[filterSlot].layout.bytes() : 0;
    std::optional<Candidate> rival;
    for (const Candidate& other : std::span(executable.kernels()[index]).subspan(1)) {
        if (other.workspaceBytes + std::max(other.packedBytes, filterBytes) > spareBytes) continue;
        if (other.library != launch.candidate.library) return other;
        if (!rival) rival = other;
    }
    return rival;
}

CheckOutcome runAndCheck(Executable& executable, std::size_t index, Index spareBytes, Result& result) {
    Device& device = executable.device();
    const Launch& launch = executable.launches()[index];
    const KnownValues inputs = executable.inputsOf(index);
    const std::optional<Candidate> rival = chooseRival(executable, index, spareBytes);
    Outcome second;
    try {
        Scratch scratch(device);
        if (rival) second = runAlone(device, withCandidate(device, launch, *rival, inputs, scratch));
    } catch (const TestFailure& failure) {
        if (failure.status != Status::unsupported) throw;
        result.rejected.push_back(
            describeFault(*launch.step, *rival, fmt::format("could not run: {}", failure.what())));
    }
    const Outcome outcome = runAlone(device, launch);
    executable.setExpectedSeconds(index, outcome.seconds);
    CheckOutcome checked = checkStep(executable.program(), *launch.step, inputs, outcome.outputs, second.outputs);
    if (checked.rivalIsWrong)
        result.rejected.push_back(describeFault(*launch.step, *rival, "is wrong in a part of its output"));
    if (checked.fault || checked.doubt) return checked;
    for (const PartValues& part : splitIntoParts(*launch.step, inputs, outcome.outputs)) {
        CheckOutcome byDefinition = checkDefinitions(executable.program(), part.step, part.inputs, part.outputs);
        if (byDefinition.fault || byDefinition.doubt) return byDefinition;
    }
    return checked;
}

/// For a step whose like has been checked. Whatever the spot check cannot clear is checked in full.
CheckOutcome runAndSpotCheck(Executable& executable, std::size_t index) {
    const Program& program = executable.program();
    const Launch& launch = executable.launches()[index];
    executable.setExpectedSeconds(index, executable.launches()[program.firstAlike[index]].expectedSeconds);
    runPoisoned(executable.device(), launch);
    if (passesSpotCheck(executable, index)) return {};
    return checkStep(program, program.steps[index], executable.inputsOf(index),
                     downloadOutputs(executable.device(), launch));
}

bool hasIntegers(const Graph& graph, const Step& step) {
    return std::ranges::any_of(step.outputs, [&](const Operand& output) { return graph[output.node].isWhole; });
}

/// A milder mask gives the file's own results only if it stays far below the largest value of each row.
bool showsMilderMask(const Executable& executable, const Step& step) {
    const Graph& graph = executable.program().graph;
    return graph.hasMilderMasks && std::ranges::any_of(step.outputs, [&](const Operand& output) {
               const bool isMaximum = graph[output.node].op == Op::maxChannels ||
                                      (step.mainOp == Op::maxPool && &output == step.outputs.data());
               return isMaximum && summarise(executable.download(output.node)).magnitude() > -graph.maskedOut / 2;
           });
}

bool isAllFinite(const Executable& executable) {
    const Graph& graph = executable.program().graph;
    const auto isFinite = [&](NodeId node) { return !summarise(executable.download(node)).notFinite; };
    return std::ranges::all_of(graph.outputs, isFinite, &Output::node) &&
           std::ranges::all_of(graph.updates, isFinite, &Update::target);
}

/// Our kernels and oneDNN's add in a fixed order. A GPU vendor's may add atomically.
bool repeatsExactly(const Executable& executable) {
    return executable.device().info().kind == DeviceKind::cpu ||
           std::ranges::all_of(executable.launches(), &Candidate::isOurs, &Launch::candidate);
}

}  // namespace

void runCheckedRoutine(const Context& context, Executable& executable, std::size_t routine, bool isRepeat,
                       Result& result) {
    const Program& program = executable.program();
    const Index spareBytes =
        std::min(context.device.limits().budgetBytes,
                 context.memoryLimit.value_or(std::numeric_limits<Index>::max()) - executable.plan().totalBytes());
    for (auto [index, end] = program.stepsOf(routine); index < end; ++index) {
        const Step& step = program.steps[index];
        context.report(Phase::checking,
                       static_cast<double>(isRepeat ? end : index) / static_cast<double>(program.steps.size()),
                       pessimisticSeconds(step));
        // An update in place overwrites what a spot check would read, and a user's integers must all stay exact.
        const bool needsOnlySpots = (isRepeat || program.firstAlike[index] != index) &&
                                    (!step.updatesInPlace() || step.mainOp == Op::cacheWrite) &&
                                    (program.graph.isBuiltIn || !hasIntegers(program.graph, step));
        const CheckOutcome checked =
            needsOnlySpots ? runAndSpotCheck(executable, index) : runAndCheck(executable, index, spareBytes, result);
        if (checked.doubt) failForDoubt(program, step, *checked.doubt);
        if (checked.fault) fail(describeFault(step, executable.launches()[index].candidate, *checked.fault));
        if (showsMilderMask(executable, step))
            failForDoubt(program, step, "masks a whole row, or has values as large as its mask");
        result.worstError = std::max(result.worstError.value_or(0), checked.error);
    }
}

void runCheckedPass(const Context& context, Executable& executable, Result& result) {
    const std::vector<Routine>& routines = executable.program().graph.routines;
    for (std::size_t routine = 0; routine < routines.size(); ++routine) {
        runCheckedRoutine(context, executable, routine, false, result);
        if (const auto longestS = context.longestRoutineS) executable.shortenRoutine(routine, *longestS, *longestS / 6);
        if (routines[routine].repeats == 1) continue;
        context.report(Phase::checking, 1, executable.expectedSeconds());
        const std::unique_ptr<Pass> replay = executable.record(routine);
        for (Index repeat = 2; repeat < routines[routine].repeats; ++repeat) replay->run();
        runCheckedRoutine(context, executable, routine, true, result);
    }
}

KnownValues downloadResults(const Executable& executable) {
    KnownValues results;
    for (const Output& output : executable.program().graph.outputs)
        results.emplace(output.node, executable.download(output.node));
    return results;
}

void requireSameResults(const Executable& executable, const KnownValues& expected, std::string_view when) {
    const Program& program = executable.program();
    const double tolerance = repeatsExactly(executable) ? 0 : toleranceOf(program.precision);
    // In the order of computation, so that the layer named is the one nearest to the fault.
    std::vector<Output> outputs = program.graph.outputs;
    std::ranges::sort(outputs, {}, [&](const Output& output) { return program.tensorOf.at(output.node); });
    for (const Output& output : outputs) {
        if (!expected.contains(output.node)) continue;
        const HostTensor& before = expected.at(output.node);
        const double difference = compareTensors(executable.download(output.node), before).norm;
        if (difference == 0) continue;
        const double error = difference / summarise(before).norm;
        if (error > tolerance) {
            fail(fmt::format("{} {} differed from the checked pass's, by a relative error of {:.2g}",
                             nameResult(program.graph, output), when, error));
        }
    }
}

void requireHealthyResults(const Executable& executable, std::string_view when) {
    const Graph& graph = executable.program().graph;
    for (const Update& update : graph.updates) {
        const Node& state = graph[update.target];
        if (summarise(executable.download(update.target)).notFinite)
            fail(fmt::format("layer {}: {} held a NaN or an infinity {}", state.scope.layer, state.name, when));
    }
    for (const Output& output : graph.outputs) {
        const Summary summary = summarise(executable.download(output.node));
        if (summary.notFinite) fail(fmt::format("{} held a NaN or an infinity {}", nameResult(graph, output), when));
        if (output.role == Role::prediction && graph.isBuiltIn && summary.isConstant())
            fail(fmt::format("{} held one value throughout {}", nameResult(graph, output), when));
    }
}

void checkPassThatOverflows(const Context& context, Executable& executable, Pass& pass, int mostPasses) {
    const auto runFromStart = [&](int passes, bool watches) {
        executable.restoreStartingState();
        for (int done = 0; done < passes; ++done) {
            context.report(Phase::checking, 1, executable.expectedSeconds());
            pass.run();
            if (watches && !isAllFinite(executable)) return done;
        }
        return passes;
    };
    const int soundPasses = runFromStart(mostPasses, true);
    if (soundPasses == mostPasses) return;
    runFromStart(soundPasses, false);
    Result unused;
    runCheckedPass(context, executable, unused);
}

void requireMovedWeights(const Executable& executable, Optimizer optimizer) {
    const Graph& graph = executable.program().graph;
    constexpr double clearOfRounding = 16 * std::numeric_limits<float>::epsilon();
    const std::optional<NodeId> share = graph.findSource(replicaShareName);
    const double rate = TrainingRecipe().rate * (share ? executable.download(*share).at(0, 0) : 1);
    bool anyMoved = false;
    for (const Output& gradient : graph.outputs) {
        if (gradient.role != Role::gradient) continue;
        const NodeId parameter = graph.findSource(gradient.name).value();
        const HostTensor& start = executable.startingState().at(parameter);
        if (compareTensors(executable.download(parameter), start).norm > 0) {
            anyMoved = true;
            continue;
        }
        double stepSize = rate * summarise(executable.download(gradient.node)).norm;
        if ((optimizer == Optimizer::adam || optimizer == Optimizer::adamw) && !graph.isBuiltIn)
            stepSize = std::min(stepSize, rate);  // however steep it is
        if (stepSize > clearOfRounding * summarise(start).norm + infoOf(DataType::float32).least) {
            fail(fmt::format("layer {}: {} has a gradient, but training did not change it",
                             graph[parameter].scope.layer, gradient.name));
        }
    }
    if (!anyMoved && graph.isBuiltIn) fail("training changed none of the weights");
}

}  // namespace tensordyno
