// Compounds around a product: one kernel for all parts, one for all but the operand, or one for each.
#include <algorithm>

#include "engine/compile/compound.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

// What the names of joined kernels end in.
constexpr std::string_view withOperand = " + operand";
constexpr std::string_view withSums = " + sums";

std::size_t slotOf(const std::vector<Operand>& operands, NodeId node) {
    return std::ranges::find(operands, node, &Operand::node) - operands.begin();
}

/// The part's formula on the compound's inputs, where the product's result is the main operator's value.
Formula inSlotsOf(const Step& compound, const Step& part, Formula formula) {
    for (Term& term : formula.terms) {
        if (term.kind != Term::Kind::input) continue;
        const NodeId node = part.inputs[term.index].node;
        term = node == compound.outputs[0].node ? Term{Term::Kind::mainOp}
                                                : Term{Term::Kind::input, slotOf(compound.inputs, node)};
    }
    return formula;
}

Step withoutOperand(const Step& compound) { return compoundOf(std::span(compound.parts).subspan(1)); }

void addJoinedCandidates(const Step& joined, const Target& target, std::vector<Candidate>& all) {
    const ProductParts parts(joined);
    const std::string suffix =
        std::string(parts.operand != nullptr ? withOperand : "").append(parts.sums != nullptr ? withSums : "");
    for (Candidate& candidate : joinedCandidates(joined, target)) {
        candidate.name += suffix;
        candidate.family += suffix;
        all.push_back(std::move(candidate));
    }
}

void appendInTurn(std::vector<Dispatch> next, std::vector<Dispatch>& dispatches) {
    next.front().afterBarrier = true;
    std::ranges::move(next, std::back_inserter(dispatches));
}

}  // namespace

Addresses addressesOfPart(const Step& compound, const Step& part, const Addresses& addresses) {
    const auto addressOf = [&](const Operand& operand) {
        const std::size_t slot = slotOf(compound.inputs, operand.node);
        return slot < compound.inputs.size() ? addresses.inputs[slot]
                                             : addresses.outputs[slotOf(compound.outputs, operand.node)];
    };
    Addresses own{.workspace = addresses.workspace};
    std::ranges::transform(part.inputs, std::back_inserter(own.inputs), addressOf);
    std::ranges::transform(part.outputs, std::back_inserter(own.outputs), addressOf);
    return own;
}

Candidate withPartsApart(const Step& compound, Candidate ofProduct, const Target& target) {
    if (const Step* sums = ProductParts(compound).sums)
        ofProduct.workspaceBytes = std::max(ofProduct.workspaceBytes, sumCandidate(*sums, target).workspaceBytes);
    return ofProduct;
}

std::vector<Dispatch> planPart(const Step& compound, const Step& part, const Target& target,
                               const Addresses& addresses) {
    std::vector<Dispatch> dispatches = planDispatches(part, {}, target, addressesOfPart(compound, part, addresses));
    const double share = static_cast<double>(part.bytes()) / static_cast<double>(compound.bytes());
    for (Dispatch& dispatch : dispatches) dispatch.shareOfTime *= share;
    dispatches.front().afterBarrier = true;
    return dispatches;
}

bool addMaskOf(KernelBuilder& kernel, const Step& map) {
    if (map.parts.empty()) return false;
    const Site& site = kernel.site();
    const Step& mask = map.parts.back();
    const Attributes& bounds = mask.epilogue.terms[mask.epilogue.results[0]].attributes;
    kernel.setFlag("BYTE_STORES", true);
    kernel.setFlag("MASKS_HALVES", isSixteenBits(map.outputs[0].layout.type));
    kernel.addNumber("zero", 0);
    kernel.addReal("maskLow", bounds.low);
    kernel.addReal("maskHigh", bounds.high);
    kernel.addTensor("mask", DataType::mask, addressesOfPart(site.step, mask, site.addresses).outputs[0]);
    kernel.include("mask.kernel");
    return true;
}

void addOperandMaker(KernelBuilder& kernel) {
    const Step& compound = kernel.site().step;
    const Step& operand = *ProductParts(compound).operand;
    addFormula(kernel, inSlotsOf(compound, operand, operand.epilogue), "operand", "MainValues",
               operand.outputs[0].layout.pitch);
    addMaskOf(kernel, operand);
    kernel.addNumber("zero", 0);
    kernel.include("operand.kernel");
}

void addTallies(KernelBuilder& kernel, Index firstTally) {
    const Site& site = kernel.site();
    const ProductParts parts(site.step);
    kernel.define("SUMS", static_cast<Index>(parts.sums->mainValues));
    kernel.setFlag("MOMENTS", parts.pivot != nullptr);
    kernel.addBuffer("tallies", "Floats", site.addresses.workspace);
    kernel.addNumber("firstTally", firstTally);
    kernel.addNumber("zero", 0);
    if (parts.pivot == nullptr) {
        kernel.append("struct TermsValues { vec4 at[SUMS]; };\n\n");
        addFormula(kernel, inSlotsOf(site.step, *parts.sums, parts.sums->prologue), "terms", "TermsValues",
                   site.step.outputs[0].layout.pitch);
    }
    kernel.include("tally.kernel");
}

std::vector<Dispatch> sumTallies(const Site& site, Index tallies, Index rowsPerTally) {
    const ProductParts parts(site.step);
    const Addresses addresses = addressesOfPart(site.step, *parts.sums, site.addresses);
    const Site ofSums{*parts.sums, site.target, addresses};
    if (parts.pivot == nullptr) return {sumParts(ofSums, tallies)};
    std::vector<Dispatch> dispatches = planPart(site.step, *parts.pivot, site.target, site.addresses);
    dispatches.push_back(sumMoments(ofSums, rowsPerTally, slotOf(parts.sums->inputs, parts.pivot->outputs[0].node)));
    return dispatches;
}

std::vector<Candidate> compoundCandidates(const Step& compound, const Target& target) {
    const ProductParts parts(compound);
    std::vector<Candidate> candidates;
    addJoinedCandidates(compound, target, candidates);
    if (parts.operand != nullptr && parts.sums != nullptr)
        addJoinedCandidates(withoutOperand(compound), target, candidates);
    for (Candidate& candidate : portableCandidates(*parts.product, target))
        candidates.push_back(withPartsApart(compound, std::move(candidate), target));
    return candidates;
}

std::vector<Dispatch> planCompound(const Site& site, const Candidate& candidate) {
    const Step& compound = site.step;
    const ProductParts parts(compound);
    const bool joinsOperand = candidate.name.find(withOperand) != std::string::npos;
    const bool joinsSums = candidate.name.ends_with(withSums);
    if (joinsOperand || (joinsSums && parts.operand == nullptr)) return planContraction(site, candidate);
    std::vector<Dispatch> dispatches;
    const auto addWithCandidate = [&](const Step& step) {
        appendInTurn(planDispatches(step, candidate, site.target, addressesOfPart(compound, step, site.addresses)),
                     dispatches);
    };
    for (const Step& part : compound.parts) {
        if (&part != parts.product) {
            appendInTurn(planPart(compound, part, site.target, site.addresses), dispatches);
            continue;
        }
        addWithCandidate(joinsSums ? withoutOperand(compound) : part);
        if (joinsSums) break;
    }
    return dispatches;
}

}  // namespace tensordyno::kernels
