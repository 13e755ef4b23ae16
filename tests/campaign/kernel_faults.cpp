#include "tests/campaign/kernel_faults.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/language_operators.h"
#include "engine/graph/weight_blocks.h"
#include "engine/runtime/trial.h"

namespace tensordyno::testing {
namespace {

constexpr Index tileSide = 32;

using Where = std::function<bool(Index row, Index channel)>;
using Values = std::function<double(Index row, Index channel)>;

HostTensor copyOf(const HostTensor& tensor) { return tensor.convertedTo(tensor.layout()); }

void replace(HostTensor& tensor, const Where& where, const Values& values) {
    for (Index row = 0, rows = tensor.layout().rows(); row < rows; ++row) {
        for (Index channel = 0; channel < tensor.layout().channels(); ++channel) {
            if (!where(row, channel)) continue;
            const double value = values(row, channel);
            tensor.write({row, channel, 1}, &value);
        }
    }
}

Where tileAround(Index row, Index channel) {
    return [=](Index r, Index c) { return r / tileSide == row / tileSide && c / tileSide == channel / tileSide; };
}

Where anyTile(const Layout& layout, Dice dice) {
    const Index row = dice.below(layout.rows());
    return tileAround(row, dice.below(layout.channels()));
}

bool everywhere(Index /*row*/, Index /*channel*/) { return true; }

void takeFromNeighbours(Scene& scene, const Where& where) {
    const HostTensor right = copyOf(scene.output);
    const Index rows = right.layout().rows();
    const Index channels = right.layout().channels();
    replace(scene.output, where, [&](Index r, Index c) { return right.at((r + 1) % rows, (c + 1) % channels); });
}

void scale(Scene& scene, const Where& where, double factor) {
    replace(scene.output, where, [&](Index row, Index channel) { return factor * scene.output.at(row, channel); });
}

/// Runs the kernel again, while one of its inputs reads as something else.
void misread(Scene& scene, std::size_t slot, const std::function<void(HostTensor&)>& change) {
    const Launch& launch = scene.launch;
    const auto download = [&] {
        return downloadTensor(scene.device, launch.inputs[slot], launch.step->inputs[slot].layout);
    };
    const HostTensor input = download();
    HostTensor seen = download();
    change(seen);
    scene.device.upload(launch.inputs[slot], seen.bytes());
    scene.device.record({&launch, 1})->run();
    scene.device.upload(launch.inputs[slot], input.bytes());
    scene.output = downloadTensor(scene.device, launch.outputs[0], scene.output.layout());
}

void missInput(Scene& scene, const Where& where) {
    misread(scene, 0, [&](HostTensor& seen) { replace(seen, where, [](Index, Index) { return 0.0; }); });
}

void misreadPosition(Scene& scene) {
    const double shift = scene.always.below(2) == 0 ? -1 : 1;
    misread(scene, positionSlotOf(*scene.launch.step->mainOp).value(), [&](HostTensor& position) {
        replace(position, everywhere, [&](Index, Index) { return position.at(0, 0) + shift; });
    });
}

void wrongEdgeTile(Scene& scene) {
    const Layout& layout = scene.output.layout();
    takeFromNeighbours(scene, tileAround(layout.rows() - 1, layout.channels() - 1));
}

void wrongTile(Scene& scene) { takeFromNeighbours(scene, anyTile(scene.output.layout(), scene.always)); }

void wrongBorder(Scene& scene) {
    const Index width = scene.output.layout().shape[2];
    const auto isAtRightEdge = [&](Index row, Index) { return row % width == width - 1; };
    scale(scene, isAtRightEdge, 2.0 / 3);
}

void wrongLane(Scene& scene) {
    const Index lane = scene.always.below(std::min(tileSide, scene.output.layout().channels()));
    takeFromNeighbours(scene, [&](Index, Index channel) { return channel % tileSide == lane; });
}

void skippedTail(Scene& scene) {
    const Step& step = *scene.launch.step;
    const bool sumsRows = isWeightGradient(*step.mainOp);
    const Index depth = sumsRows ? step.inputs[0].layout.rows() : step.inputs[0].layout.channels();
    const Index end = depth - 1 - scene.always.below(std::clamp<Index>(depth / 2, 1, 15));
    missInput(scene, [&](Index row, Index channel) { return (sumsRows ? row : channel) >= end; });
}

void missingWrite(Scene& scene) {
    replace(scene.output, anyTile(scene.output.layout(), scene.always),
            [&](Index row, Index channel) { return scene.before.at(row, channel); });
}

/// To the next narrower format that GPUs have: TF32, or else FP8.
void reducedPrecision(Scene& scene) {
    const int bits = scene.precision == Precision::fp32 ? 11 : 4;
    replace(scene.output, everywhere, [&](Index row, Index channel) {
        int exponent = 0;
        const double fraction = std::frexp(scene.output.at(row, channel), &exponent);
        return std::ldexp(std::round(std::ldexp(fraction, bits)), exponent - bits);
    });
}

/// On its own, the step has nothing to overtake.
void missingBarrierBetweenSteps(Scene& scene) {
    if (!scene.isAlone) missInput(scene, anyTile(scene.launch.step->inputs[0].layout, scene.always));
}

/// Each time, another hundredth of the rows is stored before its sums are whole.
void missingBarrierInKernel(Scene& scene) {
    const auto luck = static_cast<std::uint64_t>(scene.chance.below(Index{1} << 40));
    const auto losesRace = [&](Index row, Index) { return randomBits(luck, row) % 100 == 0; };
    scale(scene, losesRace, 0.5);
}

void wrongGradient(Scene& scene) { scale(scene, everywhere, 0.9); }

/// The same block of every row of weights counts half as much again.
void wrongBlockScale(Scene& scene) {
    const HostTensor right = copyOf(scene.output);
    misread(scene, 0, [&](HostTensor& x) {
        const Index bytes = bytesOf(x.layout().type, groupLength);
        const Index block = scene.always.below(x.layout().channels() / groupLength);
        for (Index row = 0; row < x.layout().rows(); ++row)
            std::fill_n(x.rowAt(row) + block * bytes, bytes, std::byte());
    });
    replace(scene.output, everywhere,
            [&](Index r, Index c) { return std::lerp(scene.output.at(r, c), right.at(r, c), 1.5); });
}

void wrongCachePosition(Scene& scene) {
    scene.device.upload(scene.launch.outputs[0], scene.before.bytes());
    misreadPosition(scene);
}

bool anyStep(const Step& /*step*/) { return true; }
bool isContraction(const Step& step) { return step.kind() == OpKind::contraction; }
bool isBackward(const Step& step) { return step.scope.stage == Stage::backward; }

bool slidesOverImages(const Step& step) {
    return step.mainOp && step.attributes.window.taps() > 1 && !isWeightGradient(*step.mainOp) &&
           step.epilogue.shape.size() == 4;
}

}  // namespace

const std::vector<KernelFault>& kernelFaults() {
    static const std::vector<KernelFault> faults{
        {"a wrong edge tile", anyStep, wrongEdgeTile},
        {"one wrong tile anywhere", anyStep, wrongTile},
        {"a wrong border of each image", slidesOverImages, wrongBorder},
        {"one wrong lane", anyStep, wrongLane},
        {"a skipped tail of the reduction", isContraction, skippedTail},
        {"a missing write", anyStep, missingWrite},
        {"reduced precision", isContraction, reducedPrecision},
        {"a missing barrier between steps", isContraction, missingBarrierBetweenSteps},
        {"a missing barrier in a kernel", isContraction, missingBarrierInKernel},
        {"a wrong gradient", isBackward, wrongGradient, true},
    };
    return faults;
}

const std::vector<KernelFault>& languageFaults() {
    static const std::vector<KernelFault> faults{
        {"a wrong block scale", [](const Step& step) { return step.mainOp == Op::linear; }, wrongBlockScale},
        {"a wrong cache position", [](const Step& step) { return step.mainOp == Op::cacheWrite; }, wrongCachePosition},
        {"a mask that is off by one", [](const Step& step) { return step.mainOp == Op::cachedAttention; },
         misreadPosition},
    };
    return faults;
}

}  // namespace tensordyno::testing
