#include <algorithm>
#include <bit>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index fewestTermsPerThread = 8;
constexpr Index termsWorthAPart = 32;  // per thread
constexpr Index wantedBlocks = 1024;

// Longer sums lose accuracy in float32, and older software drivers end a thread's loops after 65,535 rounds.
constexpr Index mostTermsPerThread = 4096;

/// How sum.kernel's threads and blocks divide the work.
struct Division {
    Index terms = 0;
    Index width = 0;
    Index blocksPerPart = 0;
    Index parts = 1;
};

Division divideSum(const Site& site, Index terms, bool maySplit) {
    constexpr Index widthOfACacheLine = 32;
    auto width =
        std::min(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(site.places()))), widthOfACacheLine);
    while (width < site.threads() && site.threads() / width * fewestTermsPerThread > terms) width *= 2;
    const Index sharers = site.threads() / width;
    const Index blocks = divideUp(site.places(), width);
    const Index parts = std::max(std::min(terms / (sharers * termsWorthAPart), divideUp(wantedBlocks, blocks)),
                                 divideUp(terms, sharers * mostTermsPerThread));
    return {terms, width, blocks, maySplit ? parts : 1};
}

Division divideStep(const Site& site) {
    const Step& step = site.step;
    return divideSum(
        site,
        step.head == Op::sumRows ? rowsOf(step.prologue.shape) / rowsOf(step.tail.shape) : step.geometry().outPixels(),
        true);
}

Dispatch buildSum(KernelBuilder& kernel, const Division& division) {
    addDelivery(kernel, division.parts);
    kernel.addDivisor("sumQuads", kernel.site().quads());
    kernel.addDivisor("blocksPerPart", division.blocksPerPart);
    kernel.addNumber("widthShift", std::countr_zero(static_cast<std::uint64_t>(division.width)));
    kernel.addNumber("terms", division.terms);
    kernel.addNumber("termsPerPart", divideUp(division.terms, division.parts));
    kernel.include("terms.kernel");
    kernel.include("sum.kernel");
    return kernel.build(division.blocksPerPart * division.parts);
}

}  // namespace

void addDelivery(KernelBuilder& kernel, Index parts) {
    kernel.setFlag("SPLIT", parts > 1);
    kernel.addNumber("places", kernel.site().places());
    if (parts > 1) {
        kernel.addBuffer("parts", "Floats", kernel.site().addresses.workspace);
    } else {
        addFinish(kernel);
    }
    kernel.include("deliver.kernel");
}

Index bytesOfParts(const Step& step, Index parts) {
    Layout part = step.outputs[0].layout;
    part.type = DataType::float32;
    return parts > 1 ? parts * static_cast<Index>(step.headValues) * part.bytes() : 0;
}

Dispatch sumParts(const Site& site, Index parts) {
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("TERMS_ARE_ROWS", false);
    kernel.setFlag("TERMS_ARE_PARTS", true);
    kernel.addBuffer("parts", "Floats", site.addresses.workspace);
    Dispatch dispatch = buildSum(kernel, divideSum(site, parts, false));
    dispatch.afterBarrier = true;
    dispatch.shareOfTime = 0.1;
    return dispatch;
}

Candidate sumCandidate(const Step& step, const Target& target) {
    return {.name = "tree", .workspaceBytes = bytesOfParts(step, divideStep({step, target, {}}).parts)};
}

std::vector<Dispatch> planSum(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("TERMS_ARE_ROWS", site.step.head == Op::sumRows);
    kernel.setFlag("TERMS_ARE_PARTS", false);
    if (site.step.head == Op::sumRows) {
        addPrologue(kernel);
    } else {
        kernel.addInput("first", 0);
        kernel.addInput("second", 1);
        addSweep(kernel, sweepsOf(Op::depthwise, site.step.geometry()).front(), site.step.attributes.window, false);
    }
    const Division division = divideStep(site);
    std::vector dispatches{buildSum(kernel, division)};
    if (division.parts > 1) dispatches.push_back(sumParts(site, division.parts));
    return dispatches;
}

Dispatch planChannelReduction(const Site& site) {
    constexpr Index threads = 64;
    KernelBuilder kernel(site, threads);
    kernel.setFlag("MAXIMUM", site.step.head == Op::maxChannels);
    addPrologue(kernel);
    addFinish(kernel);
    kernel.include("reduce_channels.kernel");
    return kernel.build(rowsOf(site.step.tail.shape));
}

}  // namespace tensordyno::kernels
