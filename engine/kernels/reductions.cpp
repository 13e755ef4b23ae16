#include <algorithm>
#include <bit>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr Index fewestTermsPerThread = 8;
constexpr Index termsWorthAPart = 16;  // per thread
constexpr Index wantedBlocks = 1024;
constexpr Index termsInFlight = 4;  // per thread; more cost registers, and were slower on an H200

// Longer sums lose accuracy in float32, and older software drivers end a thread's loops after 65,535 rounds.
constexpr Index mostTermsPerThread = 4096;

/// How sum.kernel's threads and blocks divide the work.
struct Division {
    Index places = 0;
    Index terms = 0;
    Index width = 0;
    Index parts = 1;

    Index blocksPerPart() const { return divideUp(places, width); }
};

Division divideWhole(Index places, Index terms, Index threads) {
    constexpr Index widthOfACacheLine = 32;
    auto width = std::min(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(places))), widthOfACacheLine);
    while (width < threads && threads / width * fewestTermsPerThread > terms) width *= 2;
    return {places, terms, width};
}

/// Few places with many terms take as long as a thread's chain of loads, so they get narrow blocks, and more of them.
Division divideNarrowly(Index places, Index terms, Index threads) {
    constexpr Index widthOfASector = 2;
    Division division = divideWhole(places, terms, threads);
    while (division.width > widthOfASector && threads / division.width * fewestTermsPerThread < terms &&
           division.blocksPerPart() < wantedBlocks)
        division.width /= 2;
    return division;
}

/// The taps of a depthwise weight gradient that one thread sums, since they share their loads. Otherwise 1.
Index tapsPerThread(const Site& site) {
    constexpr Index quadBytes = 16;
    const Index taps = site.step.attributes.window.taps();
    const bool fit = taps <= mostUnrolledTaps && taps * site.threads() * quadBytes <= site.target.sharedBytes;
    return site.step.mainOp == Op::depthwiseWeightGradient && fit ? taps : 1;
}

Division divideStep(const Site& site) {
    const Step& step = site.step;
    const Index terms = step.mainOp == Op::sumRows ? rowsOf(step.prologue.shape) / rowsOf(step.epilogue.shape)
                                                   : step.geometry().outPixels();
    Division division = divideWhole(site.places() / tapsPerThread(site), terms, site.threads());
    const Index sharers = site.threads() / division.width;
    const Index leastTerms = tapsPerThread(site) > 1 ? fewestTermsPerThread : termsWorthAPart;
    const Index wanted = std::min(terms / (sharers * leastTerms), divideUp(wantedBlocks, division.blocksPerPart()));
    // A thread's taps become places of their own only in the sum of the parts.
    const Index fewest =
        std::max<Index>(divideUp(terms, sharers * mostTermsPerThread), tapsPerThread(site) > 1 ? 2 : 1);
    division.parts = std::max(wanted, fewest);
    return division;
}

/// `rounds` terms are loaded at once.
Dispatch buildSum(KernelBuilder& kernel, const Division& division, Index rounds) {
    kernel.define("ROUNDS", rounds);
    kernel.addNumber("places", division.places);
    kernel.setFlag("SPLIT", division.parts > 1);
    if (division.parts > 1) {
        kernel.addBuffer("parts", "Floats", kernel.site().addresses.workspace);
    } else {
        addFinish(kernel);
    }
    kernel.addDivisor("sumQuads", kernel.site().quads());
    kernel.addDivisor("blocksPerPart", division.blocksPerPart());
    kernel.addNumber("widthShift", std::countr_zero(static_cast<std::uint64_t>(division.width)));
    kernel.addNumber("terms", division.terms);
    kernel.addNumber("termsPerPart", divideUp(division.terms, division.parts));
    kernel.include("terms.kernel");
    kernel.include("sum.kernel");
    return kernel.build(division.blocksPerPart() * division.parts);
}

Dispatch buildSumOfParts(KernelBuilder& kernel, Index parts, bool areMoments) {
    const Site& site = kernel.site();
    kernel.setFlag("TERMS_ARE_ROWS", false);
    kernel.setFlag("TERMS_ARE_PARTS", true);
    kernel.setFlag("MOMENTS", areMoments);
    kernel.addBuffer("parts", "Floats", site.addresses.workspace);
    Dispatch dispatch = buildSum(kernel, divideNarrowly(site.places(), parts, site.threads()), termsInFlight);
    dispatch.afterBarrier = true;
    dispatch.shareOfTime = 0.1;
    return dispatch;
}

}  // namespace

Index bytesOfParts(const Step& step, Index parts) {
    Layout part = step.outputs[0].layout;
    part.type = DataType::float32;
    return parts > 1 ? parts * static_cast<Index>(step.mainValues) * part.bytes() : 0;
}

Dispatch sumParts(const Site& site, Index parts) {
    KernelBuilder kernel(site, site.threads());
    return buildSumOfParts(kernel, parts, false);
}

Dispatch sumMoments(const Site& site, Index rowsPerPart, std::size_t pivotSlot) {
    const Index rows = rowsOf(site.step.prologue.shape);
    KernelBuilder kernel(site, site.threads());
    kernel.addNumber("rows", rows);
    kernel.addNumber("rowsPerPart", rowsPerPart);
    kernel.addInput("pivot", pivotSlot);
    return buildSumOfParts(kernel, divideUp(rows, rowsPerPart), true);
}

Candidate sumCandidate(const Step& step, const Target& target) {
    return {.name = "tree", .workspaceBytes = bytesOfParts(step, divideStep({step, target, {}}).parts)};
}

std::vector<Dispatch> planSum(const Site& site) {
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("TERMS_ARE_ROWS", site.step.mainOp == Op::sumRows);
    kernel.setFlag("TERMS_ARE_PARTS", false);
    if (site.step.mainOp == Op::sumRows) {
        addPrologue(kernel);
    } else {
        kernel.define("MAIN_VALUES", tapsPerThread(site));
        kernel.define("TAPS_X", tapsPerThread(site) > 1 ? site.step.attributes.window.width : 1);
        kernel.addInput("first", 0);
        kernel.addInput("second", 1);
        addImplicitGemm(kernel, implicitGemmsOf(Op::depthwise, site.step.geometry()).front(),
                        site.step.attributes.window, false);
    }
    const Division division = divideStep(site);
    std::vector dispatches{buildSum(kernel, division, tapsPerThread(site) > 1 ? 1 : termsInFlight)};
    if (division.parts > 1) dispatches.push_back(sumParts(site, division.parts));
    return dispatches;
}

}  // namespace tensordyno::kernels
