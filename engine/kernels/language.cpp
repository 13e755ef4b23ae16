// The operators of engine/graph/language_operators.h, but for linear layers and attention.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/graph/language_operators.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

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
    addPosition(kernel, capacity - heads.tokens);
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

}  // namespace

void addPosition(KernelBuilder& kernel, Index last) {
    const Step& step = kernel.site().step;
    addNumbers(kernel, *positionSlotOf(*step.mainOp));
    kernel.append(fmt::format("#define POSITION min(NUMBER_AT(0u), {})\n", kernel.addNumber("lastPosition", last)));
}

std::vector<Candidate> languageCandidates(const Step& step, const Target& target) {
    if (step.mainOp == Op::linear) return linearCandidates(step, target);
    if (step.mainOp == Op::cachedAttention) return attentionCandidates(step, target);
    return {{.name = "whole heads"}};
}

std::vector<Dispatch> planLanguageOperator(const Site& site, const Candidate& candidate) {
    switch (*site.step.mainOp) {
        case Op::linear: return planLinear(site, candidate);
        case Op::rmsNorm: return {planRmsNorm(site)};
        case Op::chooseExperts: return {planChoice(site)};
        case Op::mixExperts: return {planMix(site)};
        case Op::cachedAttention: return planAttention(site, candidate);
        default: return {planRotation(site)};
    }
}

}  // namespace tensordyno::kernels
