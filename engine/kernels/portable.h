// The portable GPU kernels: which ones can run a step, and their source and arguments. No API is called here.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "engine/compile/device.h"

namespace tensordyno::kernels {

/// A matrix instruction that sums in 32 bits.
struct MatrixUnit {
    Precision factors = Precision::fp16;
    Index rows = 0;
    Index columns = 0;
    Index depth = 0;
    Index lanes = 0;               ///< the subgroup width that its kernels must be pinned to
    bool repeatsOperands = false;  ///< both halves of the subgroup hold them whole, in twice the registers
    bool halvesFactors =
        false;  ///< it reads E4M3 with a bias greater by one, so its sums are a quarter of the true ones
    bool hasKnownLayout = false;  ///< its sums lie in the lanes as those of NVIDIA's mma.sync do
    bool spansBlocks = false;  ///< it also has matrices that a whole block holds, and loads them from slices of tensors
};

/// What peak.kernel needs in order to loop over one instruction.
struct PeakInstruction {
    Units units = Units::vector;
    Precision precision = Precision::fp32;
    std::string name;
    Index chains = 16;
    Index depth = 1;
    Index macsPerLane = 1;
    std::string code;
    std::string preamble;  ///< goes before the API's prelude
    std::optional<std::string> caveat;
};

/// What the kernels must know of a device. The defaults are what Vulkan guarantees.
struct Target {
    Index threadsPerBlock = 128;
    Index sharedBytes = 16 << 10;
    std::vector<MatrixUnit> matrixUnits;  ///< all with the same lanes

    /// If not 0, it can copy to shared memory in the background, and a kernel that does so may ask for this much.
    Index asyncSharedBytes = 0;
    std::vector<PeakInstruction> peakInstructions;
    Index chunkBytes = 256 << 20;      ///< of the patches that Winograd's method transforms at once
    bool hasFastSharedMemory = false;  ///< if it is known to beat the caches

    /// Its lanes have at most 128 registers, as Intel's do, where others' have 256.
    bool hasFewRegisters = false;

    /// For int8 and fp8, of a depth of 16 or 32, and with the others' lanes.
    std::vector<MatrixUnit> levelUnits;

    /// For want of matrix units, it has dot products of two float16 that sum in 32 bits.
    bool hasHalfDots = false;

    /// Its compiler takes minutes and gigabytes for the largest kernels, so it gets no joined ones.
    bool hasSlowCompiler = false;
};

/// What steps must be like for these kernels.
CompileOptions compileOptions();

/// For people.
std::string describeTarget(const Target& target);

/// The device addresses of a launch's regions.
struct Addresses {
    std::vector<std::uint64_t> inputs;
    std::vector<std::uint64_t> outputs;
    std::uint64_t workspace = 0;
};

Addresses addressesOf(const Launch& launch, std::uint64_t (*addressOf)(const Region&));

/// For planning dispatches that are only to be compiled.
inline Addresses nowhere(const Step& step) {
    return {std::vector<std::uint64_t>(step.inputs.size()), std::vector<std::uint64_t>(step.outputs.size())};
}

/// The text is the definitions, an API's prelude, and the body, in that order. Shapes are arguments and not part of it,
/// so that a model needs tens of compilations and not hundreds.
struct Source {
    std::string definitions;
    std::string body;
    bool usesMatrixUnit = false;
    Index launchSharedBytes = 0;  ///< what it does not declare itself
    auto operator<=>(const Source&) const = default;
};

struct Dispatch {
    Source source;
    std::vector<std::byte>
        arguments;  ///< the kernel's Args, laid out alike in C++ and in std140, from `uint firstBlock`
    Index blocks = 0;
    bool afterBarrier = false;  ///< it reads what the step's earlier dispatches write
    double shareOfTime = 1;     ///< of the step's, roughly
    Index threads = 0;          ///< of each block
};

std::optional<PeakLoop> peakLoopOf(const Target& target, Units units, Precision precision);

/// Whether it has dot products of bytes, which int8 needs.
inline bool hasByteDots(const Target& target) {
    return std::ranges::any_of(target.peakInstructions, [](const PeakInstruction& each) {
        return each.units == Units::vector && each.precision == Precision::int8;
    });
}

std::vector<Candidate> portableCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planDispatches(const Step& step, const Candidate& candidate, const Target& target,
                                     const Addresses& addresses);

/// The most that one kernel's arguments may take, in any API.
inline constexpr Index mostArgumentBytes = 4096;

// Any kernel of a compound's product can run it, with the other parts on kernels of their own.
Candidate withPartsApart(const Step& compound, Candidate ofProduct, const Target& target);
std::vector<Dispatch> planPart(const Step& compound, const Step& part, const Target& target,
                               const Addresses& addresses);
Addresses addressesOfPart(const Step& compound, const Step& part, const Addresses& addresses);

/// What the portable ones among the candidates need compiled.
std::vector<Source> sourcesOf(const Step& step, std::span<const Candidate> candidates, const Target& target);

/// A step with no inputs, whose epilogue only stores what its main operator gives.
Step bareStep(const Layout& output);

/// Does the step's epilogue, padding included, after a library has done its main operator. The main operator's values
/// lie at `mainOp`, in `type`, with the first output's shape and pitch; they may be in that output's place if
/// the types are equal.
Dispatch planEpilogue(const Step& step, const Target& target, const Addresses& addresses, std::uint64_t mainOp,
                      DataType type);

/// Writes a linear layer's packed weights out in rows of a plain type.
Dispatch planDecoding(const Layout& weights, std::uint64_t packed, DataType type, std::uint64_t plain,
                      const Target& target);

/// Some of a dispatch's blocks.
struct Cut {
    Index firstBlock = 0;
    Index blocks = 0;
    double seconds = 0;
};

/// Cuts a dispatch to the device's limit on blocks, and to secondsPerSubmission.
std::vector<Cut> cutDispatch(Index blocks, double seconds, Index blocksPerDispatch);

}  // namespace tensordyno::kernels

namespace tensordyno {

/// The files of source/, by name.
const std::map<std::string_view, std::string_view>& kernelTexts();

}  // namespace tensordyno
