#include "engine/kernels/portable.h"

#include <fmt/format.h>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

bool isSum(const Step& step) { return step.head == Op::sumRows || step.head == Op::depthwiseWeightGradient; }

void addPieces(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    std::string pieces = "#define PIECES";
    bool aligned = true;
    Index shift = -step.attributes.offset;
    for (std::size_t slot = 0; slot < step.headInputs; ++slot) {
        const Layout& layout = step.inputs[slot].layout;
        const std::string name = fmt::format("piece{}", slot);
        kernel.addInput(name, slot);
        kernel.addNumber(name + "Quads", layout.pitch / 4);
        kernel.addNumber(name + "Channels", layout.channels());
        kernel.addNumber(name + "Shift", shift);
        pieces += fmt::format(" PIECE(p.{0}, p.{0}Quads, p.{0}Channels, p.{0}Shift)", name);
        aligned = aligned && shift % 4 == 0;
        shift += layout.channels();
    }
    kernel.setFlag("ALIGNED", aligned);
    kernel.append(pieces + "\n");
}

Dispatch planMapOrCopy(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    kernel.addNumber("places", site.places());
    addFinish(kernel);
    if (site.step.head) addPieces(kernel);
    kernel.include(site.step.head ? "copy.kernel" : "map.kernel");
    return kernel.build(divideUp(site.places(), site.threads()));
}

}  // namespace

std::vector<Candidate> portableCandidates(const Step& step, const Target& target) {
    if (step.kind() == OpKind::contraction) return contractionCandidates(step, target);
    if (isSum(step)) return {sumCandidate(step, target)};
    return {{.name = step.kind() == OpKind::reduce ? "block per row" : "thread per quad"}};
}

std::vector<Dispatch> planDispatches(const Step& step, const Candidate& candidate, const Target& target,
                                     const Addresses& addresses) {
    const Site site{step, target, addresses};
    if (isSum(step)) return planSum(site);
    switch (step.kind()) {
        case OpKind::contraction: return planContraction(site, candidate);
        case OpKind::window: return planWindow(site);
        case OpKind::reduce: return {planChannelReduction(site)};
        default: return {planMapOrCopy(site)};
    }
}

}  // namespace tensordyno::kernels
