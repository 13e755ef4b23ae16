#include "engine/verify/spot_check.h"

#include <algorithm>

#include "engine/graph/int8_blocks.h"
#include "engine/runtime/trial.h"
#include "engine/verify/part_check.h"
#include "engine/verify/summary.h"

namespace tensordyno {

bool scansAsSound(Device& device, const Region& region, const Layout& layout) {
    constexpr Index cheaperToDownload = 64 << 10;
    if (layout.bytes() <= cheaperToDownload || infoOf(layout.type).blockLength > 1) {
        const HostTensor tensor = downloadTensor(device, region, layout);
        const Summary summary = summarise(tensor);
        return !summary.notFinite && summary.norm > 0 && hasCleanGaps(tensor) && hasSoundBlocks(tensor);
    }
    const Step step{.inputs = {{.layout = layout}},
                    .outputs = {{.layout = layoutOfScan(layout), .tensor = 1}},
                    .utility = UtilityKernel{UtilityKernel::Kind::scan}};
    Scratch scratch(device);
    const Launch launch{
        .step = &step, .inputs = {region}, .outputs = {scratch.allocate(step.outputs[0].layout.bytes())}};
    device.poison(launch.outputs[0]);
    device.record({&launch, 1})->run();
    std::vector<ScanCounts> parts(step.outputs[0].layout.rows());
    device.download(launch.outputs[0], std::as_writable_bytes(std::span(parts)));

    Index finite = 0;  // it must come out exactly, so a scan that has failed cannot pass
    for (const ScanCounts& part : parts) finite += part.finite;
    return finite == elementsOf(layout.shape) && std::ranges::any_of(parts, &ScanCounts::nonZero) &&
           std::ranges::none_of(parts, &ScanCounts::nonZeroGaps);
}

bool passesSpotCheck(const Executable& executable, std::size_t step) {
    const Program& program = executable.program();
    std::vector<HostTensor> outputs;
    for (const Operand& output : program.steps[step].outputs) {
        if ((!isFloat(output.layout.type) && output.layout.type != DataType::mask) ||
            !scansAsSound(executable.device(), executable.regionOf(output.node), output.layout))
            return false;
        outputs.push_back(executable.downloadOnDemand(output.node));
    }
    return std::ranges::all_of(
        splitIntoParts(program.steps[step], executable.inputsOnDemand(step), outputs),
        [&](const PartValues& part) { return agreesOnAFewSamples(program, part.step, part.inputs, part.outputs); });
}

}  // namespace tensordyno
