// The operators of engine/graph/language_operators.h, but for linear layers and attention on tiles.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/graph/language_operators.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr std::string_view splitName = "attention by tokens";

Index powerOfTwoAbove(Index number) { return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(number))); }

Dispatch planRmsNorm(const Site& site) {
    constexpr Index mostThreads = 512;  // with few rows, each round of loads is a wait
    const Index quads = site.step.attributes.heads.width / 4;
    const Index stretches = site.places() / quads;
    const bool isLone = stretches <= mostVectorRows && site.target.threadsPerBlock >= mostThreads;
    const Index threads = isLone ? mostThreads : site.threads();
    const Index team = std::min(powerOfTwoAbove(quads), threads);
    KernelBuilder kernel(site, threads);
    kernel.define("TEAM", team);
    kernel.addInput("x", 0);
    kernel.addNumber("stretches", stretches);
    kernel.addNumber("stretchQuads", quads);
    kernel.addReal("epsilon", site.step.attributes.number);
    addFinish(kernel);
    kernel.include("team.kernel");
    kernel.include("rms_norm.kernel");
    return kernel.build(divideUp(stretches, threads / team));
}

Dispatch planRotation(const Site& site) {
    const Step& step = site.step;
    const Heads& heads = step.attributes.heads;
    const bool caches = step.mainOp == Op::cacheWrite;
    const bool turns = !caches || step.mainInputs > 3;
    const Layout& x = step.inputs[caches ? 1 : 0].layout;
    const Index capacity = caches ? step.epilogue.shape[2] : step.inputs[2].layout.rows();
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("TURNS", turns);
    kernel.addInput("x", caches ? 1 : 0);
    if (turns) kernel.addInput("table", step.mainInputs - 1);
    addPosition(kernel, capacity);
    kernel.addNumber("places", elementsOf(x.shape) / 4);
    kernel.addNumber("capacity", capacity);
    kernel.addNumber("pairsHalves", heads.pairing == Pairing::halves ? 1 : 0);
    kernel.addDivisor("headQuads", heads.width / 4);
    kernel.addDivisor("heads", x.channels() / heads.width);
    kernel.addDivisor("tokens", heads.tokens);
    if (caches) {
        kernel.addOutput(0);
        kernel.append(fmt::format("#define STORE store{}\n", bufferTypeOf(step.outputs[0].layout.type)));
    } else {
        addFinish(kernel);
    }
    kernel.include("rotate.kernel");
    return kernel.build(divideUp(elementsOf(x.shape) / 4, site.threads()));
}

void addLogits(KernelBuilder& kernel, std::size_t slot) {
    kernel.addInput("logits", slot);
    kernel.addNumber("logitQuads", kernel.site().step.inputs[slot].layout.pitch / 4);
}

Dispatch planChoice(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    kernel.define("MOST_EXPERTS", mostExperts);
    kernel.addNumber("experts", site.step.inputs[0].layout.channels());
    addLogits(kernel, 0);
    addFinish(kernel);
    kernel.include("choose_experts.kernel");
    return kernel.build(rowsOf(site.step.epilogue.shape));
}

Dispatch planMix(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    kernel.define("CHOSEN", site.step.inputs[2].layout.channels());
    kernel.addInput("outputs", 0);
    addLogits(kernel, 1);
    addChoices(kernel, site.step.inputs[1].layout.channels());
    kernel.include("mix_experts.kernel");
    return buildMap(kernel, "v = mixed(p, row, quad);");
}

/// How attention_split.kernel divides its work.
struct Split {
    Split(const Step& step, const Target& target)
        : width(step.attributes.heads.width),
          capacity(step.inputs[1].layout.shape[2]),
          heads(channelsOf(step.epilogue.shape) / width),
          sharers(heads / step.inputs[1].layout.shape[1]),
          queries(rowsOf(step.epilogue.shape) * heads),
          bundle(std::min<Index>(sharers, target.hasFewRegisters || width > 128 ? 4 : 8)) {
        while (sharers % bundle != 0) --bundle;
    }

    Index width, capacity, heads, sharers, queries;
    Index bundle;  ///< the queries of a block
};

/// Parts give a large device enough blocks. A candidate's variant is their number.
std::vector<Candidate> splitCandidates(const Step& step, const Target& target) {
    constexpr Index mostParts = 32;
    const Split split(step, target);
    const Index useful = std::min(mostParts, divideUp(split.capacity, usualThreads(target) / 4));
    std::vector<Candidate> candidates;
    for (const Index wantedBlocks : {1024, 256}) {
        const Index parts = std::min(divideUp(wantedBlocks, split.queries / split.bundle), useful);
        if (std::ranges::count(candidates, static_cast<std::size_t>(parts), &Candidate::variant) > 0) continue;
        candidates.push_back(
            {.name = fmt::format("{}{}", splitName, parts > 1 ? fmt::format(" in {} parts", parts) : ""),
             .variant = static_cast<std::size_t>(parts),
             .workspaceBytes = split.queries * parts * bytesOf(DataType::float32, split.width + 4)});
    }
    return candidates;
}

std::vector<Dispatch> planSplitAttention(const Site& site, Index parts) {
    const Split split(site.step, site.target);
    KernelBuilder kernel(site, site.threads());
    kernel.define("WIDTH", split.width);
    kernel.define("QUERIES", split.bundle);
    std::size_t slot = 0;
    for (const char* name : {"queries", "keys", "values"}) kernel.addInput(name, slot++);
    addPosition(kernel, split.capacity);
    kernel.addTensor("results", DataType::float32, site.addresses.workspace);
    kernel.addNumber("capacity", split.capacity);
    kernel.addReal("scale", 1 / std::sqrt(split.width));
    kernel.addDivisor("parts", parts);
    kernel.addDivisor("heads", split.heads);
    kernel.addDivisor("sharers", split.sharers);
    kernel.addDivisor("tokens", site.step.attributes.heads.tokens);
    kernel.include("attention_split.kernel");

    KernelBuilder merge(site, site.threads());
    merge.define("PARTS", parts);
    merge.addTensor("parts", DataType::float32, site.addresses.workspace);
    merge.addDivisor("headQuads", split.width / 4);
    merge.include("attention_merge.kernel");
    std::vector dispatches{kernel.build(split.queries / split.bundle * parts),
                           buildMap(merge, "v = merged(p, place);")};
    dispatches.back().afterBarrier = true;
    dispatches.back().shareOfTime = 0.1;
    return dispatches;
}

}  // namespace

void addPosition(KernelBuilder& kernel, Index capacity) {
    const Step& step = kernel.site().step;
    addNumbers(kernel, *positionSlotOf(*step.mainOp));
    kernel.append(fmt::format("#define POSITION min(NUMBER_AT(0u), {})\n",
                              kernel.addNumber("lastPosition", capacity - step.attributes.heads.tokens)));
}

std::vector<Candidate> languageCandidates(const Step& step, const Target& target) {
    if (step.mainOp == Op::linear) return linearCandidates(step, target);
    if (step.mainOp != Op::cachedAttention) return {{.name = "whole heads"}};
    std::vector<Candidate> candidates = splitCandidates(step, target);
    if (step.attributes.heads.tokens <= mostVectorRows || writesBlocks(step)) return candidates;
    const std::vector<Candidate> tiled = attentionCandidates(step, target);
    candidates.insert(candidates.begin(), tiled.begin(), tiled.end());
    return candidates;
}

std::vector<Dispatch> planLanguageOperator(const Site& site, const Candidate& candidate) {
    switch (*site.step.mainOp) {
        case Op::linear: return planLinear(site, candidate);
        case Op::rmsNorm: return {planRmsNorm(site)};
        case Op::chooseExperts: return {planChoice(site)};
        case Op::mixExperts: return {planMix(site)};
        case Op::cachedAttention:
            if (!candidate.name.starts_with(splitName)) return {planAttention(site, candidate)};
            return planSplitAttention(site, static_cast<Index>(candidate.variant));
        default: return {planRotation(site)};
    }
}

}  // namespace tensordyno::kernels
