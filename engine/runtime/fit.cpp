#include "engine/runtime/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "engine/compile/types.h"
#include "engine/core/text.h"
#include "engine/graph/training.h"
#include "engine/kernels/portable.h"
#include "engine/models/zoo.h"

namespace tensordyno {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The host's copies during verification: the starting state, the results, and one step's tensors with a rival's.
Index checkingBytes(const Program& program) {
    Index copies = 0;
    for (const Tensor& tensor : program.tensors) {
        if (tensor.lifetime == Lifetime::state || tensor.lifetime == Lifetime::result) copies += tensor.layout.bytes();
    }
    Index largestStep = 0;
    for (const Step& step : program.steps) {
        Index bytes = step.outputs[0].layout.bytes();
        for (const Operand& input : step.inputs) bytes += input.layout.bytes();
        for (const Operand& output : step.outputs) bytes += output.layout.bytes();
        largestStep = std::max(largestStep, bytes);
    }
    return copies + largestStep;
}

MemoryPlan planWithoutWorkspace(const Program& program, Index arenaLimit) {
    return planMemory(program, std::vector<Candidate>(program.steps.size()), arenaLimit);
}

Fit judgeTest(const Context& context, const Test& test) {
    const Graph graph = buildModel(test).graph;
    return judgeModel(context, graph, compileFor(context.device, graph, test.precision), test.kernels);
}

/// Of about the same proportions, for the models that make pictures.
std::optional<Sizes> largestFittingSize(const Context& context, Test test) {
    const std::vector<ModelInfo> models = generativeModels();
    const auto model = std::ranges::find(models, test.model, &ModelInfo::name);
    if (model == models.end() || model->size.isSequence()) return std::nullopt;
    const Sizes asked = test.size.value_or(model->size);
    const Index longer = std::max(asked.height(), asked.width());
    const Index grain = model->sideMultiple;
    std::optional<Sizes> found;
    for (Index fitting = 0, tooLarge = longer / grain; fitting + 1 < tooLarge;) {
        const Index grains = (fitting + tooLarge) / 2;
        const auto shrunk = [&](Index side) { return std::max<Index>(side * grains / longer, 1) * grain; };
        test.size = Sizes{shrunk(asked.height()), shrunk(asked.width())};
        const bool fits = judgeTest(context, test).fits;
        (fits ? fitting : tooLarge) = grains;
        if (fits) found = test.size;
    }
    return found;
}

std::string adviceOn(const Context& context, Test test, const Fit& fit) {
    const std::string size = fit.fittingSize ? formatSizes(*fit.fittingSize) : "";
    if (fit.fittingBatch)
        return fmt::format(" A batch of {} would fit{}.", *fit.fittingBatch,
                           size.empty() ? "" : ", or a size of " + size);
    if (!size.empty()) return fmt::format(" A size of {} would fit.", size);
    if (std::ranges::count(generativeModels(), test.model, &ModelInfo::name) == 0)
        return " No batch would fit; try a smaller model or size.";
    for (const Precision precision : context.device.info().precisions) {
        test.precision = precision;
        if (suitsTraining(precision) && judgeTest(context, test).fits)
            return fmt::format(" It would fit in {}.", nameOf(precision));
    }
    return " The model is too large for that.";
}

std::vector<InputInfo> inputsOf(const Graph& graph) {
    std::vector<InputInfo> inputs;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.op == Op::input && !isSetting(node.name))
            inputs.push_back({node.name, node.isWhole ? "int32" : "float32", node.shape});
    }
    return inputs;
}

}  // namespace

Index availableBytes(const Context& context) {
    return std::min(context.device.limits().budgetBytes, context.memoryLimit.value_or(unlimited));
}

Program compileFor(const Device& device, const Graph& graph, Precision precision) {
    return compileProgram(graph, precision, device.limits().compiling);
}

Rankings leanestFirst(Rankings rankings) {
    for (std::vector<Candidate>& ranking : rankings) {
        // Packing replaces the filters, so only what it adds to the smallest packing counts.
        Index leastPacked = unlimited;
        for (const Candidate& candidate : ranking)
            leastPacked = std::min(leastPacked, candidate.packedBytes > 0 ? candidate.packedBytes : unlimited);
        const auto leanest = std::ranges::min_element(ranking, {}, [&](const Candidate& candidate) {
            return candidate.workspaceBytes + std::max<Index>(candidate.packedBytes - leastPacked, 0);
        });
        std::rotate(ranking.begin(), leanest, leanest + 1);
    }
    return rankings;
}

MemoryPlan planFor(const Program& program, const Rankings& rankings, const DeviceLimits& limits) {
    std::vector<Candidate> chosen;
    for (const std::vector<Candidate>& ranking : rankings) chosen.push_back(ranking.front());
    return planMemory(program, chosen, limits.largestBufferBytes);
}

Fit judgePlan(const Context& context, const Program& program, const MemoryPlan& plan) {
    const DeviceLimits limits = context.device.limits();
    const auto refuse = [](Index needed, Index available, std::string_view sentence) {
        return Fit{false, needed, available, std::nullopt,
                   fmt::format(fmt::runtime(sentence), formatBytes(needed), formatBytes(available))};
    };
    const Index planned = plan.totalBytes();
    const Index userLimit = context.memoryLimit.value_or(unlimited);
    if (planned > userLimit && userLimit < limits.budgetBytes)
        return refuse(planned, userLimit, "Needs {} of memory, and the limit is {}.");
    const Index forChecks = context.device.info().sharedMemory ? checkingBytes(program) : 0;
    if (planned + forChecks > limits.budgetBytes) {
        return refuse(planned + forChecks, limits.budgetBytes,
                      forChecks > 0 ? "Needs {} of memory, its checks included, and {} is available."
                                    : "Needs {} of memory, and {} is available.");
    }
    if (limits.hostBytes && checkingBytes(program) > *limits.hostBytes) {
        return refuse(checkingBytes(program), *limits.hostBytes,
                      "Its checks need {} of the computer's main memory, and {} is available.");
    }
    if (plan.largestArena() > limits.largestBufferBytes) {
        return refuse(plan.largestArena(), limits.largestBufferBytes,
                      "One tensor needs {}, and this device's largest buffer is {}.");
    }
    return {true, planned, std::min(userLimit, limits.budgetBytes - forChecks)};
}

Calibration requireCalibration(const Graph& graph, const CompileOptions& options) {
    Calibration calibration = compileCalibration(graph, options);
    if (calibration.watched.empty())
        throw ModelError(
            "Nothing of this model would run in 8 bits, which are for fully connected layers and convolutions with "
            "constant weights, other than transposed ones");
    return calibration;
}

Fit judgeProgram(const Context& context, const Program& program, KernelSet kernels) {
    const DeviceLimits limits = context.device.limits();
    // Backends are not asked about shapes that cannot fit anyway, which may be too large for their libraries.
    const MemoryPlan bare = planWithoutWorkspace(program, limits.largestBufferBytes);
    Context withoutLimit = context;  // so that the need that is named is enough, whatever the user's limit
    withoutLimit.memoryLimit.reset();
    if (!judgePlan(withoutLimit, program, bare).fits) return judgePlan(context, program, bare);
    const Rankings leanest = leanestFirst(listCandidates(context.device, program, kernels, context.workspaceLimit));
    return judgePlan(context, program, planFor(program, leanest, limits));
}

Fit judgeModel(const Context& context, const Graph& graph, const Program& program, KernelSet kernels) {
    Fit fit = judgeProgram(context, program, kernels);
    if (!needsQuantising(graph, program.precision)) return fit;
    Fit calibrating = judgeProgram(context, compileCalibration(graph, context.device.limits().compiling).program,
                                   KernelSet::portable);
    if (calibrating.fits || calibrating.neededBytes < fit.neededBytes) return fit;
    *calibrating.reason += " It is calibrated in fp32.";
    return calibrating;
}

Fit fitOf(const Context& context, const Test& test) {
    const std::optional<Microbenchmark> work = microbenchmarkNamed(test.model);
    Test sized = test;
    if (test.batch == largestBatch) sized.batch = 1;
    Fit fit = judgeTest(context, sized);
    if (fit.fits || (work && !takesBatch(*work))) return fit;
    fit.fittingBatch = largestFittingBatch(context, sized, sized.batch);
    fit.fittingSize = largestFittingSize(context, sized);
    *fit.reason += adviceOn(context, sized, fit);
    return fit;
}

std::optional<Index> largestFittingBatch(const Context& context, Test test, Index tooLarge) {
    Index fitting = 0;
    while (fitting + 1 < tooLarge) {
        test.batch = std::min(2 * fitting + 1, (fitting + tooLarge) / 2);
        (judgeTest(context, test).fits ? fitting : tooLarge) = test.batch;
    }
    return fitting > 0 ? std::optional(fitting) : std::nullopt;
}

Description describeTest(const Test& test) {
    Model model = buildModel(test);
    Description description{
        .model = test.model, .mode = test.mode, .precision = test.precision, .batch = test.batch, .size = model.size};
    for (const LayerInfo& layer : model.layers) {
        description.parameters += layer.parameters;
        description.macs += layer.macs;
    }
    description.flops = 2 * model.graph.totalMacs();
    description.memoryBytes =
        planWithoutWorkspace(compileProgram(model.graph, test.precision, kernels::compileOptions()), unlimited)
            .totalBytes();
    if (needsQuantising(model.graph, test.precision))
        description.calibrationBytes =
            planWithoutWorkspace(requireCalibration(model.graph, kernels::compileOptions()).program, unlimited)
                .totalBytes();
    description.language = test.language;
    if (test.language) description.weightBytes = model.weightBytes;
    description.inputs = model.ports ? model.inputs : inputsOf(model.graph);
    description.layers = std::move(model.layers);
    return description;
}

}  // namespace tensordyno
