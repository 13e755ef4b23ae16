#include "engine/runtime/trial.h"

#include <fmt/core.h>

#include "engine/system/platform.h"

namespace tensordyno {

double timeUntilSettled(Device& device, Launch launch) {
    constexpr double settled = 0.7;
    const bool mayRepeat = device.info().kind != DeviceKind::cpu && !launch.step->updatesInPlace();
    for (;;) {
        const double seconds = timePass(*device.record({&launch, 1}));
        if (!mayRepeat || seconds <= secondsPerSubmission || seconds >= settled * launch.expectedSeconds)
            return seconds;
        launch.expectedSeconds = seconds;
    }
}

double timePass(Pass& pass) {
    const Stopwatch watch;
    const std::optional<double> seconds = pass.run();
    return seconds.value_or(watch.seconds());
}

double pessimisticSeconds(const Step& step) {
    constexpr double macsPerSecond = 5e9;
    constexpr double bytesPerSecond = 2e9;
    return static_cast<double>(step.macs) / macsPerSecond + static_cast<double>(step.bytes()) / bytesPerSecond;
}

Region Scratch::allocate(Index bytes) {
    if (bytes == 0) return {};
    buffers_.push_back(device_.allocate(roundUp(bytes, regionAlignment)));
    return {buffers_.back().get(), 0, bytes};
}

Region Scratch::upload(std::span<const std::byte> bytes) {
    const Region region = allocate(std::ssize(bytes));
    device_.upload(region, bytes);
    return region;
}

HostTensor downloadTensor(Device& device, const Region& region, const Layout& layout) {
    HostTensor tensor(layout);
    preferLargePages(tensor.bytes());
    device.download(region, tensor.bytes());
    return tensor;
}

Launch withCandidate(Device& device, Launch launch, const Candidate& candidate, const KnownValues& inputs,
                     Scratch& scratch) {
    if (candidate.packedBytes > 0 || launch.candidate.packedBytes > 0) {
        const HostTensor& filters = inputs.at(launch.step->inputs[filterSlot].node);
        launch.inputs[filterSlot] =
            candidate.packedBytes > 0 ? scratch.allocate(candidate.packedBytes) : scratch.upload(filters.bytes());
        if (candidate.packedBytes > 0) device.pack(*launch.step, candidate, filters, launch.inputs[filterSlot]);
    }
    launch.candidate = candidate;
    launch.workspace = scratch.allocate(candidate.workspaceBytes);
    return launch;
}

std::string describeFault(const Step& step, const Candidate& candidate, std::string_view fault) {
    return fmt::format("{}: the kernel '{}' {}", step.describe(), candidate.name, fault);
}

double runPoisoned(Device& device, const Launch& launch) {
    const Step& step = *launch.step;
    for (std::size_t slot = 0; slot < step.outputs.size(); ++slot) {
        if (!step.updatesInPlace(step.outputs[slot])) device.poison(launch.outputs[slot]);
    }
    if (launch.workspace.bytes > 0) device.poison(launch.workspace);
    return timeUntilSettled(device, launch);
}

std::vector<HostTensor> downloadOutputs(Device& device, const Launch& launch) {
    std::vector<HostTensor> outputs;
    outputs.reserve(launch.outputs.size());
    for (const Operand& output : launch.step->outputs)
        outputs.push_back(downloadTensor(device, launch.outputs[outputs.size()], output.layout));
    return outputs;
}

Outcome runAlone(Device& device, const Launch& launch) {
    const double seconds = runPoisoned(device, launch);
    return {downloadOutputs(device, launch), seconds};
}

}  // namespace tensordyno
