#include <fmt/format.h>

#include <algorithm>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

const PeakInstruction* instructionFor(const Target& target, Units units, Precision precision) {
    const auto found = std::ranges::find_if(target.peakInstructions, [&](const PeakInstruction& each) {
        return each.units == units && each.precision == precision;
    });
    return found == target.peakInstructions.end() ? nullptr : &*found;
}

Dispatch planArithmetic(const Site& site, const UtilityKernel& utility) {
    const PeakInstruction& instruction = *instructionFor(site.target, utility.units, utility.precision);
    KernelBuilder kernel(site, site.threads());
    kernel.setFlag("ON_MATRICES", utility.units == Units::matrix);
    kernel.define("CHAINS", instruction.chains);
    kernel.define("DEPTH", instruction.depth);
    kernel.define("STEPS", stepsPerRound);
    kernel.addNumber("rounds", utility.rounds);
    kernel.addReal("one", 1);
    kernel.addReal("step", 1);
    kernel.addReal("stepBack", 1 - stepsPerRound);
    kernel.addOutput(0);
    kernel.include("narrow_floats.kernel");
    kernel.append(fmt::format("#ifndef EMULATED_PEAK\n{}\n#endif\n", instruction.code));
    kernel.include("peak.kernel");
    Dispatch dispatch = kernel.build(site.places() / site.threads());
    dispatch.source.definitions += instruction.preamble;
    dispatch.source.usesMatrixUnit = utility.units == Units::matrix;
    return dispatch;
}

Dispatch planChecksum(const Site& site) {
    constexpr Index quadBytes = 16;
    KernelBuilder kernel(site, site.threads());
    kernel.define("QUADS_PER_BLOCK", bytesPerChecksum / quadBytes);
    kernel.addNumber("quads", site.step.inputs[0].layout.bytes() / quadBytes);
    kernel.addBuffer("words", "Words", site.addresses.inputs[0]);
    kernel.addBuffer("sums", "Words", site.addresses.outputs[0]);
    kernel.include("checksum.kernel");
    return kernel.build(site.places());
}

Dispatch planScan(const Site& site) {
    const Layout& layout = site.step.inputs[0].layout;
    KernelBuilder kernel(site, site.threads());
    kernel.define("QUADS_PER_BLOCK", valuesPerScanPart / 4);
    kernel.addInput("scanned", 0);
    kernel.addBuffer("counts", "Words", site.addresses.outputs[0]);
    kernel.addNumber("places", layout.rows() * layout.pitch / 4);
    kernel.addDivisor("quads", layout.pitch / 4);
    kernel.addNumber("channels", layout.channels());
    kernel.include("scan.kernel");
    return kernel.build(site.places());
}

}  // namespace

std::optional<PeakLoop> peakLoopOf(const Target& target, Units units, Precision precision) {
    constexpr Index fewestBlocks = 8;
    constexpr Index mostBlocks = 16384;  // so many that the last, partly filled wave costs under 1 %
    const PeakInstruction* instruction = instructionFor(target, units, precision);
    if (instruction == nullptr) return std::nullopt;
    return PeakLoop{instruction->name,    instruction->chains, instruction->depth, instruction->macsPerLane,
                    usualThreads(target), fewestBlocks,        mostBlocks,         instruction->caveat};
}

Dispatch planUtilityKernel(const Site& site) {
    const UtilityKernel& utility = *site.step.utility;
    if (utility.kind == UtilityKernel::Kind::arithmetic) return planArithmetic(site, utility);
    return utility.kind == UtilityKernel::Kind::scan ? planScan(site) : planChecksum(site);
}

}  // namespace tensordyno::kernels
