#include "engine/measure/prepare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/qualifiers.h"
#include "engine/compile/types.h"
#include "engine/formats/model_file.h"
#include "engine/graph/training.h"
#include "engine/measure/fp32_pass.h"
#include "engine/measure/precision_notes.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/tune/tuner.h"
#include "engine/verify/checked_pass.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

// For all of a model's kernels. Some drivers put the work off until a kernel first runs.
constexpr double compilingSeconds = 20;

std::vector<KernelUse> listKernels(const Executable& executable) {
    std::vector<KernelUse> uses;
    for (const Launch& launch : executable.launches()) {
        const std::string kernel = fmt::format(
            "{}: {}", launch.step->mainOp ? nameOf(*launch.step->mainOp) : "pointwise", launch.candidate.name);
        auto use = std::ranges::find(uses, kernel, &KernelUse::kernel);
        if (use == uses.end()) use = uses.insert(use, {launch.candidate.library, kernel, {}});
        if (use->layers.empty() || use->layers.back() != launch.step->scope.layer)
            use->layers.push_back(launch.step->scope.layer);
    }
    return uses;
}

bool hasFiniteResults(const Executable& executable) {
    return std::ranges::none_of(executable.program().graph.outputs, [&](const Output& output) {
        return summarise(executable.download(output.node)).notFinite.has_value();
    });
}

/// A power of two with room to spare below the first that overflows. If none works the fault lies elsewhere, and the
/// checked pass will name it.
double chooseLossScale(const Context& context, Executable& executable, Pass& pass, NodeId scaleNode) {
    constexpr int highest = 16;
    constexpr int lowest = -16;
    constexpr int stride = 2;
    for (int exponent = highest; exponent >= lowest; exponent -= stride) {
        context.report(Phase::checking, 0, compilingSeconds + executable.expectedSeconds());
        executable.setScalar(scaleNode, std::ldexp(1, exponent));
        pass.run();
        const bool works = hasFiniteResults(executable);
        executable.restoreStartingState();
        if (works) return std::ldexp(1, exponent - stride);
    }
    return 1;
}

void noteConstantOutputs(const Prepared& prepared, Result& result) {
    for (const Output& output : prepared.executable->program().graph.outputs) {
        const HostTensor& values = prepared.results.at(output.node);
        if (output.role != Role::prediction || elementsOf(values.layout().shape) == 1 ||
            !summarise(values).isConstant())
            continue;
        result.notes.push_back(fmt::format(
            "Its {} holds one value throughout. Zeros make some devices faster than real values do.", output.name));
    }
}

Prepared prepareQuantised(const Context& context, const Graph& graph, Result& result) {
    const CompileOptions options = context.device.limits().compiling;
    Calibration calibration = requireCalibration(graph, options);
    const Fp32Pass fp32 = runFp32Pass(context, std::move(calibration.program), calibration.watched);
    Prepared prepared =
        prepareProgram(context, compileProgram(graph, result.work.precision, options, fp32.ranges), result);
    noteShareInEightBits(*prepared.executable, result);
    noteDistance(distanceFrom(fp32, prepared.executable->program().graph, prepared.results), result);
    return prepared;
}

/// For a user's inference in 16 bits, if fp32 fits too.
std::optional<Fp32Pass> yardstickOf(const Context& context, const Graph& graph, const Work& work) {
    const bool isNarrow = work.precision == Precision::fp16 || work.precision == Precision::bf16;
    if (graph.isBuiltIn || work.mode != Mode::inference || !isNarrow) return std::nullopt;
    Program program = compileFor(context.device, graph, Precision::fp32);
    if (!judgeProgram(context, program, KernelSet::portable).fits) return std::nullopt;
    return runFp32Pass(context, std::move(program));
}

/// A program that we quantise has made-up scales, so it is compiled again after the calibration.
Prepared prepareModel(const Context& context, const Graph& graph, Program program, Result& result) {
    if (needsQuantising(graph, result.work.precision)) return prepareQuantised(context, graph, result);
    const std::optional<Fp32Pass> fp32 = yardstickOf(context, graph, result.work);
    Prepared prepared = prepareProgram(context, std::move(program), result);
    if (graph.statesLevels) noteShareInEightBits(*prepared.executable, result);
    if (fp32) noteDistance(distanceFrom(*fp32, prepared.executable->program().graph, prepared.results), result);
    return prepared;
}

/// A file that changes in mid-test gives wrong numbers, which are not the device's.
void workOnUnchangedFile(const Test& test, const std::function<void(Result&)>& work, Result& result) {
    try {
        work(result);
    } catch (const TestFailure& failure) {
        if (test.file && failure.status != Status::crashed) requireUnchanged(*test.file);
        throw;
    }
    if (test.file) requireUnchanged(*test.file);
}

}  // namespace

void requirePrecision(const DeviceInfo& device, Precision precision) {
    if (std::ranges::count(device.precisions, precision) > 0) return;
    throw TestFailure(Status::unsupported,
                      fmt::format("{} has no {} kernels. Try fp32, or another device.", device.id, nameOf(precision)));
}

std::unique_ptr<Executable> buildExecutable(const Context& context, Program program, Result& result) {
    const DeviceLimits limits = context.device.limits();
    const Index workspaceLimit = std::min(context.workspaceLimit, limits.largestBufferBytes);
    Rankings kernels = listCandidates(context.device, program, result.work.kernels, workspaceLimit);
    const Fit lean = judgePlan(context, program, planFor(program, leanestFirst(kernels), limits));
    const Index spareBytes = lean.availableBytes - lean.neededBytes;
    if (spareBytes < workspaceLimit) kernels = listCandidates(context.device, program, result.work.kernels, spareBytes);

    const auto isLedByOurs = [](const std::vector<Candidate>& ranking) { return ranking.front().isOurs(); };
    if (result.work.kernels == KernelSet::vendor && std::ranges::all_of(kernels, isLedByOurs))
        throw TestFailure(Status::unsupported,
                          "No vendor's library offers a kernel for this here. Try the portable kernels.");

    kernels = tune(context, program, std::move(kernels), result);
    MemoryPlan plan = planFor(program, kernels, limits);
    if (!judgePlan(context, program, plan).fits) {
        kernels = leanestFirst(std::move(kernels));
        plan = planFor(program, kernels, limits);
        result.notes.emplace_back(tightMemoryNote);
    }
    result.memoryBytes = plan.totalBytes();
    result.workspaceBytes = std::ranges::max(plan.workspaces, {}, &Placement::bytes).bytes;
    context.report(Phase::compiling, 0, compilingSeconds);
    const auto onUpload = [&, sinceReport = Stopwatch()](double share) mutable {
        constexpr double secondsPerReport = 0.25;
        if (sinceReport.seconds() < secondsPerReport) return;
        context.report(Phase::compiling, share, compilingSeconds);
        sinceReport = {};
    };
    auto executable =
        std::make_unique<Executable>(context.device, std::move(program), std::move(kernels), std::move(plan), onUpload);
    result.kernelsUsed = listKernels(*executable);
    return executable;
}

Prepared prepareProgram(const Context& context, Program program, Result& result) {
    Prepared prepared{buildExecutable(context, std::move(program), result)};
    Executable& executable = *prepared.executable;

    // Recording everything at once compiles the kernels in parallel.
    prepared.pass = executable.record();
    if (const std::optional<NodeId> scale = executable.program().graph.findSource(lossScaleName)) {
        result.lossScale = chooseLossScale(context, executable, *prepared.pass, *scale);
        executable.setScalar(*scale, *result.lossScale);
    }
    const Stopwatch checking;
    runCheckedPass(context, executable, result);
    prepared.results = downloadResults(executable);

    // Now that each step's time is known, a fast device gets the whole pass in one submission.
    prepared.pass = executable.record();
    executable.restoreStartingState();
    context.report(Phase::checking, 1, executable.expectedSeconds());
    prepared.pass->run();
    requireSameResults(executable, prepared.results, "in the replayed pass");
    result.checkS = checking.seconds();
    return prepared;
}

Prepared prepareGraph(const Context& context, const Graph& graph, Result& result) {
    return prepareProgram(context, compileFor(context.device, graph, result.work.precision), result);
}

Prepared prepareTest(const Context& context, Test test, Result& result) {
    const Stopwatch watch;
    const DeviceInfo& device = context.device.info();
    context.report(Phase::planning, 0);
    requirePrecision(device, test.precision);
    result.notes = context.device.notes(test.kernels);
    // The budget drifts, so a batch that only just fits is not judged a second time.
    const std::optional<Index> largest = test.batch == largestBatch ? largestFittingBatch(context, test) : std::nullopt;
    if (test.batch == largestBatch) test.batch = largest.value_or(1);
    Model model = buildModel(test);
    model.graph.replica.number = context.replica;
    result.work.batch = test.batch;
    if (!isMicrobenchmark(test.model)) result.work.size = model.size;
    result.work.steps = model.steps;
    result.unit = model.unit;
    result.notes.insert(result.notes.end(), model.notes.begin(), model.notes.end());
    result.flops = 2 * model.graph.totalMacs();
    Program program = compileFor(context.device, model.graph, test.precision);
    const bool fits = largest || judgeModel(context, model.graph, program, test.kernels).fits;
    if (const Fit fit = fits ? Fit() : fitOf(context, test); !fit.fits) {
        result.fit = fit;
        throw TestFailure(Status::outOfMemory, *fit.reason);
    }
    Prepared prepared = prepareModel(context, model.graph, std::move(program), result);
    prepared.itemsPerPass = model.items;
    if (!model.graph.isBuiltIn) noteConstantOutputs(prepared, result);
    result.prepareS = watch.seconds();
    return prepared;
}

Result reportFailures(const Test& test, const std::string& device, const std::function<void(Result&)>& work) {
    Result result = blankResult(test, device);
    try {
        workOnUnchangedFile(test, work, result);
        return result;
    } catch (const TestFailure& failure) {
        result.status = failure.status;
        result.reason = failure.what();
    } catch (const UnreadableModel& error) {
        result.status = Status::cancelled;
        result.reason = fmt::format("{}.", error.what());
    } catch (const ModelError& error) {
        result.status = Status::unsupported;
        result.reason = fmt::format("{}.", error.what());
    } catch (const std::bad_alloc&) {
        result.status = Status::outOfMemory;
        result.reason = "The computer's main memory ran out. Close other programs, or try a smaller batch.";
    }
    if (result.status == Status::invalid) {
        result.reason = fmt::format("Wrong numbers: {}. Undo any overclocking, and try {}the portable kernels.",
                                    *result.reason, device.starts_with("cpu:") ? "" : "another driver or ");
    }
    result.measurement = {};
    return result;
}

}  // namespace tensordyno
