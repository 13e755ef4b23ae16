#include "engine/kernels/portable.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

bool isSum(const Step& step) { return step.mainOp == Op::sumRows || step.mainOp == Op::depthwiseWeightGradient; }

/// Returns the statements that load them.
std::string addPieces(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    const bool stacks = step.mainOp == Op::stack;
    std::string pieces;
    bool aligned = true;
    Index shift = 0;
    for (std::size_t slot = 0; slot < step.mainInputs; ++slot) {
        const Layout& layout = step.inputs[slot].layout;
        const Index size = stacks ? layout.rows() * layout.pitch / 4 : layout.channels();
        const std::string name = fmt::format("piece{}", slot);
        kernel.addInput(name, slot);
        kernel.addNumber(name + "Quads", layout.pitch / 4);
        kernel.addNumber(name + "Size", size);
        kernel.addNumber(name + "Shift", shift);
        pieces += fmt::format(" PIECE(p.{0}, p.{0}Quads, p.{0}Size, p.{0}Shift)", name);
        aligned = aligned && (stacks || shift % 4 == 0);
        shift += size;
    }
    kernel.setFlag("STACKS", stacks);
    kernel.setFlag("ALIGNED", aligned);
    kernel.include("copy.kernel");
    return pieces;
}

Dispatch planWriteRows(const Site& site) {
    const Layout& rows = site.step.inputs[1].layout;
    const Index places = rows.rows() * site.quads();
    KernelBuilder kernel(site, site.threads());
    kernel.addInput("rows", 1);
    addNumbers(kernel, 2);
    kernel.addOutput(0);
    kernel.addNumber("places", places);
    kernel.addNumber("lastBlock", site.places() / places - 1);
    kernel.append(fmt::format("#define STORE store{}\n", bufferTypeOf(site.step.outputs[0].layout.type)));
    kernel.include("write_rows.kernel");
    return kernel.build(divideUp(places, site.threads()));
}

Dispatch planGather(const Site& site) {
    const Step& step = site.step;
    const bool isBackward = step.mainOp == Op::gatherGradient;
    const Layout& numbers = step.inputs[1].layout;
    const Index tableRows = (isBackward ? step.outputs[0] : step.inputs[0]).layout.rows();
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("BACKWARD", isBackward);
    kernel.addInput("first", 0);
    addNumbers(kernel, 1);
    kernel.addDivisor("numbersWidth", numbers.channels());
    kernel.addNumber("numbersGap", numbers.pitch - numbers.channels());
    kernel.addNumber("count", elementsOf(numbers.shape));
    kernel.addNumber("lastRow", tableRows - 1);
    kernel.addNumber("places", site.places());
    addFinish(kernel);
    kernel.include("gather.kernel");
    return kernel.build(isBackward ? tableRows : divideUp(site.places(), site.threads()));
}

}  // namespace

Dispatch planMapOrCopy(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    return buildMap(kernel, site.step.mainOp ? addPieces(kernel) : "");
}

void addNumbers(KernelBuilder& kernel, std::size_t slot) {
    const bool areIntegers = kernel.site().step.inputs[slot].layout.type == DataType::int32;
    kernel.addInput("numbers", slot);
    kernel.append(fmt::format("#define NUMBER_AT(index) uint(max(int({}[(index) % 4u]), 0))\n",
                              areIntegers ? "p.numbers.at[(index) / 4u]" : "load(p.numbers, (index) / 4u)"));
}

Dispatch buildMap(KernelBuilder& kernel, std::string_view mainOpStatements) {
    const Site& site = kernel.site();
    const Index rows = site.step.outputs[0].layout.rows();
    const Index rounds = writesBlocks(site.step) ? 1 : 2;
    const Index rowsPerRound = divideUp(rows, rounds);
    kernel.define("ROUNDS", rounds);
    kernel.addNumber("rows", rows);
    kernel.addNumber("rowsPerRound", rowsPerRound);
    addFinish(kernel);
    kernel.padArguments();  // for a batch
    kernel.append(fmt::format("#define MAIN_STATEMENTS {}\n", mainOpStatements));
    kernel.include(writesBlocks(site.step) ? "even_map.kernel" : "map.kernel");
    return kernel.build(divideUp(rowsPerRound * site.quads(), site.threads()));
}

CompileOptions compileOptions() {
    // Pointwise steps take a large share of a GPU's pass, so it recomputes none.
    return {.padsRows = true,
            .joinsSteps = true,
            .masksGates = true,
            .claims = [](const Node& node, Mode /*mode*/) { return isAttention(node.op) && hasAttentionKernel(node); },
            .besideLevels = DataType::float16,
            .mostVectorRows = mostVectorRows};
}

std::string describeTarget(const Target& target) {
    std::string text = fmt::format("{} threads and {} KiB of shared memory for a block", target.threadsPerBlock,
                                   std::max(target.sharedBytes, target.asyncSharedBytes) >> 10);
    if (target.hasFewRegisters) text += "; few registers";
    for (const MatrixUnit& unit : target.matrixUnits)
        text += fmt::format("; {} matrices of {}x{}x{} on {} lanes", nameOf(unit.factors), unit.rows, unit.columns,
                            unit.depth, unit.lanes) +
                (unit.spansBlocks ? ", or a workgroup" : "");
    return text;
}

Addresses addressesOf(const Launch& launch, std::uint64_t (*addressOf)(const Region&)) {
    Addresses addresses{.workspace = launch.workspace.buffer == nullptr ? 0 : addressOf(launch.workspace)};
    std::ranges::transform(launch.inputs, std::back_inserter(addresses.inputs), addressOf);
    std::ranges::transform(launch.outputs, std::back_inserter(addresses.outputs), addressOf);
    return addresses;
}

std::vector<Candidate> portableCandidates(const Step& step, const Target& target) {
    if (step.isBatch()) return {{.name = "batch"}};
    if (step.mainOp && !step.parts.empty()) return compoundCandidates(step, target);
    if (step.kind() == OpKind::language) return languageCandidates(step, target);
    if (step.attributes.attention) return attentionCandidates(step, target);
    if (step.kind() == OpKind::contraction) {
        std::vector<Candidate> candidates = contractionCandidates(step, target);
        std::ranges::move(workgroupCandidates(step, target), std::back_inserter(candidates));
        std::ranges::move(winogradCandidates(step, target), std::back_inserter(candidates));
        return candidates;
    }
    if (isSum(step)) return {sumCandidate(step, target)};
    if (step.kind() == OpKind::reduce) return {{.name = "threads per row"}};
    return {{.name = step.mainOp == Op::gatherGradient ? "block per row" : "thread per quad"}};
}

std::vector<Dispatch> planDispatches(const Step& step, const Candidate& candidate, const Target& target,
                                     const Addresses& addresses) {
    const Site site{step, target, addresses};
    if (step.utility) return {planUtilityKernel(site)};
    if (step.isBatch()) return planBatch(site);
    if (step.mainOp && !step.parts.empty()) return planCompound(site, candidate);
    if (step.attributes.attention) return planAttention(site, candidate);
    if (isSum(step)) return planSum(site);
    if (candidate.name.starts_with(winogradPrefix)) return planWinograd(site, candidate);
    if (step.mainOp == Op::resize || step.mainOp == Op::resizeGradient) return {planResize(site)};
    if (step.mainOp == Op::gather || step.mainOp == Op::gatherGradient) return {planGather(site)};
    if (step.mainOp == Op::writeRows) return {planWriteRows(site)};
    switch (step.kind()) {
        case OpKind::contraction:
            return candidate.name.starts_with(workgroupPrefix) ? planWorkgroupProducts(site, candidate)
                                                               : planContraction(site, candidate);
        case OpKind::language: return planLanguageOperator(site, candidate);
        case OpKind::window: return {planWindow(site)};
        case OpKind::reduce: return {planRows(site)};
        default: return {planMapOrCopy(site)};
    }
}

std::vector<Source> sourcesOf(const Step& step, std::span<const Candidate> candidates, const Target& target) {
    std::vector<Source> sources;
    for (const Candidate& candidate : candidates) {
        if (!candidate.isOurs()) continue;
        for (Dispatch& dispatch : planDispatches(step, candidate, target, nowhere(step)))
            sources.push_back(std::move(dispatch.source));
    }
    return sources;
}

Step bareStep(const Layout& output) {
    return {.mainValues = 1,
            .epilogue = {.shape = output.shape, .terms = {{.kind = Term::Kind::mainOp}}, .results = {0}},
            .outputs = {{.layout = output}}};
}

Dispatch planEpilogue(const Step& step, const Target& target, const Addresses& addresses, std::uint64_t mainOp,
                      DataType type) {
    const Site site{step, target, addresses};
    KernelBuilder kernel(site, site.threads());
    kernel.addTensor("mainOp", type, mainOp);
    Dispatch dispatch = buildMap(kernel, "v = load(p.mainOp, place);");
    dispatch.afterBarrier = true;
    dispatch.shareOfTime = 0.1;
    return dispatch;
}

std::vector<Cut> cutDispatch(Index blocks, double seconds, Index blocksPerDispatch) {
    const auto forTime = static_cast<Index>(std::ceil(seconds / secondsPerSubmission));
    const Index size = std::clamp<Index>(blocks / std::max<Index>(forTime, 1), 1, blocksPerDispatch);
    std::vector<Cut> cuts;
    for (Index first = 0; first < blocks; first += size) {
        const Index count = std::min(size, blocks - first);
        cuts.push_back({first, count, seconds * static_cast<double>(count) / static_cast<double>(blocks)});
    }
    return cuts;
}

}  // namespace tensordyno::kernels
