// Running one step on its own.
#pragma once

#include <chrono>

#include "engine/compile/device.h"
#include "engine/graph/reference.h"

namespace tensordyno {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// By the device's clock if it has one, since that leaves out the cost of submitting.
double timePass(Pass& pass);

/// A step that was cut up for too long an estimate fills a GPU badly, and so seems long enough to be cut up again. It
/// is timed until its estimate holds.
double timeUntilSettled(Device& device, Launch launch);

/// What a step might take on a very slow device. It stands in until the step has been timed.
double pessimisticSeconds(const Step& step);

/// Buffers outside any memory plan, freed together.
class Scratch {
public:
    explicit Scratch(Device& device) : device_(device) {}
    Region allocate(Index bytes);
    Region upload(std::span<const std::byte> bytes);

private:
    Device& device_;
    std::vector<std::unique_ptr<Buffer>> buffers_;
};

HostTensor downloadTensor(Device& device, const Region& region, const Layout& layout);

/// Gives the launch another kernel, with a workspace and filters of its own.
Launch withCandidate(Device& device, Launch launch, const Candidate& candidate, const KnownValues& inputs,
                     Scratch& scratch);

/// "layer conv1 (convolution): the kernel 'NAME' FAULT"
std::string describeFault(const Step& step, const Candidate& candidate, std::string_view fault);

struct Outcome {
    std::vector<HostTensor> outputs;
    double seconds = 0;
};

/// Poisons the outputs and the workspace first, so that whatever the kernel leaves unwritten shows. Returns its time.
double runPoisoned(Device& device, const Launch& launch);
std::vector<HostTensor> downloadOutputs(Device& device, const Launch& launch);

/// Both of those.
Outcome runAlone(Device& device, const Launch& launch);

}  // namespace tensordyno
