// Linear layers: their packed weights, the product for a few rows, and the operands of the tiled one.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/compile/packed_weights.h"
#include "engine/kernels/decoded_linear.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index unitLength = 16;
constexpr Index teamThreads = 128;  // of a block
constexpr std::string_view matvecFamily = "matrix-vector";

const Layout& weightsOf(const Step& step) { return step.inputs[filterSlot].layout; }
bool readsBlocks(const Step& step) { return step.inputs[0].layout.type == DataType::int8Blocks; }
bool suitsTiles(const Step& step) { return tokensOf(step) > mostVectorRows && !readsBlocks(step); }

/// The shares of the depth that a thread takes at once.
Index itemsOf(const Step& step) {
    return weightsOf(step).channels() / (isQuantised(weightsOf(step).type) ? groupLength : unitLength);
}

void describeFormat(KernelBuilder& kernel, DataType type) {
    const BlockFormat* format = blockFormatOf(type);
    const Index bits = format != nullptr ? format->bits : 8 * bytesOf(type);
    kernel.choose("BITS", bits);
    kernel.define("HIGH_WORDS", bits < 8 ? bits - 4 : 0);
    kernel.setFlag("BFLOAT_WEIGHTS", type == DataType::bfloat16);
    kernel.setFlag("HAS_ENTRIES", format != nullptr && hasEntries(format->scaling));
    kernel.setFlag("HAS_WORDS", format != nullptr && hasWords(format->scaling));
    kernel.define("GROUPS_PER_BLOCK", divideUp(infoOf(type).blockLength, groupLength));
    if (format == nullptr) return;
    kernel.choose("SCALING", static_cast<Index>(format->scaling));
    kernel.choose("ZERO", format->zero);
    if (format->levels == nullptr) return;
    const auto words = std::bit_cast<std::array<std::uint32_t, 4>>(*format->levels);
    for (std::size_t i = 0; i < words.size(); ++i) kernel.define(fmt::format("LEVELS_{}", i), words[i]);
}

void addWeights(KernelBuilder& kernel, const Layout& weights, std::uint64_t address) {
    const PackedWeights packed(weights, 1);
    describeFormat(kernel, weights.type);
    kernel.addBuffer("codes", "Words", address);
    for (const auto& [name, plane] : {std::pair("highs", PackedWeights::highs),
                                      {"entries", PackedWeights::entries},
                                      {"words", PackedWeights::words}})
        kernel.addBuffer(name, "Uints", address + (packed.panelBytes[plane] > 0 ? packed.offsetOf(plane) : 0));
    kernel.include("weights.kernel");
}

void addOwnWeights(KernelBuilder& kernel) {
    const Site& site = kernel.site();
    kernel.addDivisor("rowsPerX", rowsOf(site.step.epilogue.shape) / site.step.inputs[0].layout.rows());
    if (isRouted(site.step)) kernel.setFlag("ROUTED", true);
    addWeights(kernel, weightsOf(site.step), site.addresses.inputs[filterSlot]);
}

/// About two items for each thread come first; then more threads, and fewer.
std::vector<Candidate> matvecCandidates(const Step& step) {
    const auto items = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(itemsOf(step))));
    std::vector<Candidate> candidates;
    for (const Index wanted : {std::min(items / 2, teamThreads / 2), items, std::min(items / 4, teamThreads / 4)}) {
        const auto team = static_cast<std::size_t>(std::clamp<Index>(wanted, 8, teamThreads));
        if (std::ranges::count(candidates, team, &Candidate::variant) > 0) continue;
        candidates.push_back({.name = fmt::format("{} teams of {}", matvecFamily, team),
                              .variant = team,
                              .family = std::string(matvecFamily)});
    }
    return candidates;
}

Dispatch planMatvec(const Site& site, Index team) {
    const Step& step = site.step;
    const Index rows = rowsOf(step.epilogue.shape);
    const Index rowsAtOnce = isRouted(step) ? 1 : std::min<Index>(rows, site.target.hasFewRegisters ? 2 : 4);
    KernelBuilder kernel(site, teamThreads);
    kernel.define("TEAM", team);
    kernel.define("ROWS", rowsAtOnce);
    kernel.setFlag("INT8", readsBlocks(step));
    kernel.setFlag("BYTE_DOTS", readsBlocks(step) && hasByteDots(site.target));
    if (readsBlocks(step)) {
        kernel.addBuffer("x", "Words", site.addresses.inputs[0]);
    } else {
        kernel.addInput("x", 0);
    }
    kernel.addNumber("rows", rows);
    kernel.addNumber("items", itemsOf(step));
    kernel.addDivisor("chunks", divideUp(rows, rowsAtOnce));
    addOwnWeights(kernel);
    if (isRouted(step)) addChoices(kernel, weightsOf(step).shape[0]);
    addFinish(kernel);
    kernel.include("team.kernel");
    kernel.include("matvec.kernel");
    return kernel.build(divideUp(rows, rowsAtOnce) * divideUp(site.quads(), teamThreads / team));
}

Dispatch planRoutes(const Site& site) {
    const Index experts = weightsOf(site.step).shape[0];
    KernelBuilder kernel(site, site.threads());
    kernel.addNumber("tokens", tokensOf(site.step));
    kernel.addNumber("tokensPerThread", divideUp(tokensOf(site.step), site.threads()));
    kernel.addBuffer("routes", "Uints", site.addresses.workspace);
    addChoices(kernel, experts);
    kernel.include("routes.kernel");
    Dispatch dispatch = kernel.build(experts);
    dispatch.shareOfTime = 0.01;
    return dispatch;
}

std::vector<Dispatch> planOnWorkgroups(const Site& site, const Candidate& candidate) {
    const DecodedLinear decoded = decodeWeights(site.step, candidate, site.target, site.addresses);
    std::vector<Dispatch> dispatches =
        planWorkgroupProducts({decoded.step, site.target, decoded.addresses}, decoded.candidate);
    dispatches.front().afterBarrier = true;
    dispatches.insert(dispatches.begin(), decoded.decoding);
    return dispatches;
}

}  // namespace

bool isRouted(const Step& step) { return step.mainOp == Op::linear && step.mainInputs > 2; }
Index tokensOf(const Step& step) { return step.inputs[isRouted(step) ? 2 : 0].layout.rows(); }

void addChoices(KernelBuilder& kernel, Index experts) {
    const Layout& choices = kernel.site().step.inputs[2].layout;
    addNumbers(kernel, 2);
    kernel.addDivisor("chosen", choices.channels());
    kernel.addNumber("numbersGap", choices.pitch - choices.channels());
    kernel.addNumber("lastExpert", experts - 1);
    kernel.include("choices.kernel");
}

void addLinearOperands(KernelBuilder& kernel) {
    const Site& site = kernel.site();
    kernel.addNumber("filters", channelsOf(site.step.epilogue.shape));
    if (isRouted(site.step)) kernel.addBuffer("routes", "Uints", site.addresses.workspace);
    addOwnWeights(kernel);
    kernel.include("linear.kernel");
}

std::vector<Candidate> linearCandidates(const Step& step, const Target& target) {
    std::vector<Candidate> candidates = suitsTiles(step) ? contractionCandidates(step, target) : matvecCandidates(step);
    for (Candidate& candidate : candidates) {
        candidate.name = fmt::format("{} on {}", infoOf(weightsOf(step).type).name, candidate.name);
        candidate.packedBytes = PackedWeights(weightsOf(step), 1).bytes;
        if (isRouted(step) && suitsTiles(step))
            candidate.workspaceBytes = weightsOf(step).shape[0] * (tokensOf(step) + 1) * bytesOf(DataType::int32);
    }
    std::ranges::move(onDecodedWeights(step, [&](const Step& plain) { return workgroupCandidates(plain, target); }),
                      std::back_inserter(candidates));
    return candidates;
}

std::vector<Dispatch> planLinear(const Site& site, const Candidate& candidate) {
    if (!suitsTiles(site.step)) return {planMatvec(site, static_cast<Index>(candidate.variant))};
    if (candidate.name.starts_with(workgroupPrefix)) return planOnWorkgroups(site, candidate);
    std::vector<Dispatch> dispatches = planContraction(site, candidate);
    if (!isRouted(site.step)) return dispatches;
    dispatches.front().afterBarrier = true;
    dispatches.insert(dispatches.begin(), planRoutes(site));
    return dispatches;
}

Dispatch planDecoding(const Layout& weights, std::uint64_t packed, DataType type, std::uint64_t plain,
                      const Target& target) {
    const Step step = bareStep({type, weights.shape, weights.pitch});
    const Addresses none;
    const Site site{step, target, none};
    KernelBuilder kernel(site, site.threads());
    kernel.addTensor("plain", type, plain);
    kernel.addNumber("places", site.places() / 2);
    addWeights(kernel, weights, packed);
    kernel.append(fmt::format("#define STORE store{}\n", bufferTypeOf(type)));
    kernel.include("decode.kernel");
    Dispatch dispatch = kernel.build(divideUp(site.places() / 2, site.threads()));
    dispatch.shareOfTime = 0.2;
    return dispatch;
}

}  // namespace tensordyno::kernels
