// A formula is interpreted a block at a time: each term is one vectorised loop over values that stay in the first-level
// cache, so memory is crossed once however long the formula is. The arithmetic is float32 or int32; see Tensor.
#pragma once

#include <algorithm>

#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {

inline constexpr Index blockSize = 512;

/// Values that are neighbours in memory: some whole rows, or a part of one.
struct Block {
    Index row = 0;
    Index rows = 0;
    Index channel = 0;
    Index channels = 0;

    Index count() const { return rows * channels; }
};

template <class Visit>
void forEachBlock(Index firstRow, Index endRow, Index channels, Visit visit) {
    const Index rows = std::max<Index>(blockSize / channels, 1);
    for (Index row = firstRow; row < endRow; row += rows) {
        for (Index channel = 0; channel < channels; channel += blockSize) {
            visit(Block{row, std::min(rows, endRow - row), channel, std::min(blockSize, channels - channel)});
        }
    }
}

/// One thread's evaluator of a formula.
class Interpreter {
public:
    Interpreter(const Formula& formula, const Bound& bound);

    enum class Part : std::uint8_t { prologue, epilogue };

    /// Call it before each pass's first block, on the thread that evaluates. All of a thread's steps share one scratch
    /// space for each part: a recurrent model has thousands of steps, whose own would never be in the cache.
    void begin(Part part);

    /// Each main operator points at the block's first value. The last term goes straight to `last`, if that is given.
    void evaluate(const Block& block, std::span<const float* const> mainValues, float* last = nullptr);

    const float* result(std::size_t index) const { return slots_[formula_.results[index]].values; }

    /// Evaluates an epilogue, and writes the step's outputs.
    void store(const Block& block, std::span<const float* const> mainValues);

private:
    struct alignas(64) Slot {  // threads write to theirs all the time, so no two share a cache line
        float* own = nullptr;
        const float* values = nullptr;
        Access access;
        bool isFull = false;
        Index spread = 0;  ///< how much of `own` holds an input that is the same for all blocks
    };

    Index firstElementOf(const Block& block) const { return block.row * channels_ + block.channel; }
    const float* load(Slot& slot, const Tensor& input, const Block& block) const;
    void fetchAhead(const Block& block, Index part) const;
    void compute(const Term& term, const Block& block, float* result) const;
    void computeOnFloats(const Term& term, const float* a, const float* b, const Block& block, float* result) const;
    void draw(const Term& term, float pass, const Block& block, float* result) const;

    const Simd& simd_ = simd();
    const Formula& formula_;
    Bound bound_;
    Index channels_;
    std::vector<Slot> slots_;
    std::vector<Tensor> streams_;  // the tensors that it passes through from end to end
    Index parts_ = 1;
};

}  // namespace tensordyno::cpu
