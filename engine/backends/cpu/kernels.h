// The CPU's kernels. Rows have no gaps here. Formulas and oneDNN take float32, bfloat16 and 8-bit levels; the rest take
// float32, and reach those through widening.h.
#pragma once

#include <functional>

#include "engine/backends/cpu/tensor.h"
#include "engine/compile/device.h"

namespace tensordyno::cpu {

/// A step, and where its tensors are.
struct Bound {
    const Step* step = nullptr;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    std::byte* workspace = nullptr;
};

/// Uses all threads, and allocates nothing.
using Task = std::function<void()>;

inline Task inSequence(std::vector<Task> tasks) {
    return [tasks = std::move(tasks)] {
        for (const Task& task : tasks) task();
    };
}

inline constexpr Index floatBytes = sizeof(float);

int threadCount();

/// This thread's part of `count` items, inside a parallel region.
struct Share {
    Index begin = 0;
    Index end = 0;

    Index size() const { return end - begin; }
};
Share shareOf(Index count);

/// Calls visit(piece) for the fewest pieces of at most that size, which are all about as long.
template <class Visit>
void forEachPiece(Share whole, Index most, Visit visit) {
    const Index length = whole.size();
    if (length == 0) return;
    const Index size = std::min(most, roundUp(divideUp(length, divideUp(length, most)), tileRows));
    for (Index first = whole.begin; first < whole.end; first += size)
        visit(Share{first, std::min(first + size, whole.end)});
}

/// The step's epilogue, on the values that its main operator, if it has one, has left in `mainValues`.
Task bindEpilogue(const Bound& bound, const std::vector<Tensor>& mainValues);
Task bindReduction(const Bound& bound);

/// Runs `mainOp`, which leaves the main operator's values in the first outputs, and then the step's epilogue on
/// them.
Task withSeparateEpilogue(Task mainOp, const Bound& bound);

/// A softmax, a layer norm or an RMS norm.
void softmaxOfRow(const Simd& loops, const float* x, float* y, Index count);
Index rowWorkspace(const Step& step);
Task bindRowOperator(const Bound& bound);

/// Pools, depthwise convolutions and resizes.
Index windowWorkspace(const Step& step);
Task bindWindow(const Bound& bound);

Index resizeWorkspace(const Step& step);
Task bindResize(const Bound& bound, const Finish& finish);

Task bindCopy(const Bound& bound);

/// A max pool or concatenation from 8-bit levels to the same.
bool keepsLevels(const Step& step);
Task bindKeptLevels(const Bound& bound);

/// A pointwise step that makes levels of a weighted sum of one or two tensors of them.
bool sumsLevels(const Step& step);
Task bindLevelSum(const Bound& bound);

std::optional<PeakLoop> peakLoopOf(Units units, Precision precision);
Task bindUtilityKernel(const Bound& bound);

/// Then they are packed once, before the first pass.
inline bool hasConstantFilters(const Step& step) {
    return (step.mainOp == Op::conv || step.mainOp == Op::depthwise) && step.inputs[filterSlot].constant;
}

/// Of a contraction. A fully connected layer becomes a 1x1 convolution.
Geometry flatGeometry(const Step& step);
std::string tileKernelName();

/// A convolution or its data gradient.
Candidate ownContraction(const Step& step);
void packOwnFilters(const Step& step, const float* filters, float* packed);
Task bindContraction(const Bound& bound);

/// Its main operator alone. Unless it takes the depth whole, partial sums wait in the finish's output.
Task bindTiles(const Bound& bound, const Finish& finish, Simd::Multiply multiply);
bool takesDepthWhole(const Step& step);

/// A convolution or a depthwise one of integer levels, for processors without dot products of bytes.
bool multipliesPairs(const Step& step);
Candidate pairsCandidate(const Step& step);
void packPairs(const Step& step, const float* filters, float* packed);
Task bindPairs(const Bound& bound);

/// For the convolutions that it suits, and their gradients. A candidate's variant is 1 + the number of its PatchForm.
inline bool isWinograd(const Candidate& candidate) { return candidate.variant > 0; }
std::vector<Candidate> winogradCandidates(const Step& step);
void packWinogradFilters(const Step& step, const Candidate& candidate, const float* filters, float* packed);
Task bindWinograd(const Bound& bound, const Candidate& candidate);
Index winogradWeightGradientWorkspace(const Step& step, std::size_t form);
Task bindWinogradWeightGradient(const Bound& bound, std::size_t form);

Candidate ownWeightGradient(const Step& step);
Task bindWeightGradient(const Bound& bound);

Candidate ownMatmul(const Step& step);
Task bindMatmul(const Bound& bound);

std::string oneDnnVersion();
bool oneDnnHasBfloatInstructions();
std::vector<Candidate> oneDnnCandidates(const Step& step);
void packOneDnnFilters(const Step& step, const Candidate& candidate, const std::byte* filters, std::byte* packed);
Task bindOneDnn(const Bound& bound, const Candidate& candidate);

}  // namespace tensordyno::cpu
