#include "tests/campaign/kernel_faults.h"

#include <algorithm>
#include <cmath>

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

/// Runs the kernel again, while a part of its first input reads as zeros.
void missInput(Scene& scene, const Where& where) {
    const Launch& launch = scene.launch;
    const HostTensor input = downloadTensor(scene.device, launch.inputs[0], launch.step->inputs[0].layout);
    HostTensor seen = copyOf(input);
    replace(seen, where, [](Index, Index) { return 0.0; });
    scene.device.upload(launch.inputs[0], seen.bytes());
    scene.device.record({&launch, 1})->run();
    scene.device.upload(launch.inputs[0], input.bytes());
    scene.output = downloadTensor(scene.device, launch.outputs[0], scene.output.layout());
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

}  // namespace tensordyno::testing
