// How rows.kernel's threads share the rows.
#include <algorithm>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index mostQuadsPerThread = 6;
constexpr Index mostInFlight = 4;
constexpr Index wantedThreads = 1 << 16;

Index threadsPerRow(Index rows, Index quads, Index threads) {
    Index width = 1;
    while (width < threads && (width * mostQuadsPerThread < quads || (width < quads && width * rows < wantedThreads)))
        width *= 2;
    return width;
}

/// For each reduction, the length of the longest chain of others that it needs.
std::vector<Index> phasesOf(const Formula& prologue) {
    std::vector<Index> ofTerms;
    for (const Term& term : prologue.terms) {
        Index phase = term.kind == Term::Kind::mainOp ? ofTerms.at(prologue.results[term.index]) + 1 : 0;
        for (const std::size_t argument : term.arguments) phase = std::max(phase, ofTerms[argument]);
        ofTerms.push_back(phase);
    }
    std::vector<Index> phases(prologue.results.size());
    std::ranges::transform(prologue.results, phases.begin(), [&](std::size_t term) { return ofTerms[term]; });
    return phases;
}

void defineReductions(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    const std::vector<Index> phases = phasesOf(step.prologue);
    Index maxima = 0;
    Index phaseOfEach = 0;
    for (std::size_t mainOp = phases.size(); mainOp-- > 0;) {
        maxima = 2 * maxima + (step.reductions[mainOp] == Op::maxChannels ? 1 : 0);
        phaseOfEach = 16 * phaseOfEach + phases[mainOp];
    }
    kernel.define("MAXIMA", maxima);
    kernel.define("PHASE_OF_EACH", phaseOfEach);
    kernel.define("PHASES", std::ranges::max(phases) + 1);
}

}  // namespace

Dispatch planRows(const Site& site) {
    const Index rows = rowsOf(site.step.epilogue.shape);
    const Index quads = divideUp(channelsOf(site.step.prologue.shape), 4);
    const Index width = threadsPerRow(rows, quads, site.threads());
    const Index ownQuads = divideUp(quads, width);
    const Index rounds = divideUp(ownQuads, divideUp(ownQuads, mostInFlight));
    KernelBuilder kernel(site, site.threads());
    kernel.define("WIDTH", width);
    kernel.define("ROUNDS", rounds);
    kernel.define("EPILOGUE_ROUNDS", site.step.epilogue.shape == site.step.prologue.shape ? rounds : 1);
    kernel.addNumber("rows", rows);
    defineReductions(kernel);
    addPrologue(kernel);
    addFinish(kernel);
    kernel.include("rows.kernel");
    return kernel.build(divideUp(rows, site.threads() / width));
}

}  // namespace tensordyno::kernels
