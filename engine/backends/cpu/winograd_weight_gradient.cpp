// A 3x3 convolution's weight gradient by Winograd's method, read backwards: each plane sums the products of x's and
// dy's transforms over a block of patches, and the 36 sums are added to the 9 taps.
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/lookahead.h"
#include "engine/backends/cpu/patches.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostSharedPatches = 128;  // in a block: a panel of them still fits the first-level cache
constexpr Index mostOwnPatches = 48;      // so that a thread's planes stay in its second-level cache
constexpr Index largestPartBytes = 1 << 20;

struct Problem {
    explicit Problem(const Step& step)
        : patches(step),
          channels(patches.sourceChannels()),
          filters(patches.targetChannels()),
          size(filters * filterTaps * channels),
          width(simd().tileColumns),
          sharesPatches(size * floatBytes <= largestPartBytes && patches.count() >= mostOwnPatches * threadCount()),
          block(std::min(patches.count(), sharesPatches ? mostOwnPatches : mostSharedPatches)),
          inputPlane(block * simd().panelWidth(channels) + planeGap),
          gradientPlane(roundUp(filters, bandFilters) * block + planeGap),
          sumPlane(bandFilters * width + planeGap) {}

    Index transformFloats() const { return planes * (inputPlane + gradientPlane); }
    Index sharedFloats() const { return sharesPatches ? 0 : transformFloats(); }
    Index threadFloats() const {
        return planes * sumPlane + (sharesPatches ? transformFloats() + roundUp(size, cacheLineFloats) : 0);
    }

    Patches patches;
    Index channels, filters, size, width;

    /// Small filters are summed by all threads, each over its own patches. Large ones are divided among the threads.
    bool sharesPatches;
    Index block;
    Index inputPlane;     ///< [panel][patch][width]
    Index gradientPlane;  ///< [band][patch][bandFilters]
    Index sumPlane;       ///< [filter][channel], of one band and one panel
};

/// One thread's share of the work.
class Summer {
public:
    Summer(const Problem& problem, const Bound& bound, const float* zeros)
        : p_(problem),
          dy_(bound.inputs[0].floats()),
          x_(bound.inputs[1].floats()),
          zeros_(zeros),
          result_(bound.outputs[0].floats()),
          workspace_(reinterpret_cast<float*>(bound.workspace)),
          sums_(workspace_ + p_.sharedFloats() + p_.threadFloats() * omp_get_thread_num()),
          inputs_(p_.sharesPatches ? sums_ + planes * p_.sumPlane : workspace_),
          gradients_(inputs_ + planes * p_.inputPlane) {}

    void sumShare() {
        const Index tiles = divideUp(p_.filters, tileRows) * divideUp(p_.channels, p_.width);
        if (!p_.sharesPatches) {
            forEachPiece({0, p_.patches.count()}, p_.block, [&](Share block) {
#pragma omp for
                for (Index patch = block.begin; patch < block.end; ++patch) transform(patch, patch - block.begin);
                addTiles(shareOf(tiles), block.end - block.begin, result_, block.begin == 0);
#pragma omp barrier
            });
            return;
        }
        const Index partOffset = planes * p_.sumPlane + p_.transformFloats();
        const Share own = shareOf(p_.patches.count());
        forEachPiece(own, p_.block, [&](Share block) {
            for (Index patch = block.begin; patch < block.end; ++patch) transform(patch, patch - block.begin);
            addTiles({0, tiles}, block.end - block.begin, sums_ + partOffset, block.begin == own.begin);
        });
#pragma omp barrier
        sumParts(workspace_ + partOffset, omp_get_num_threads(), p_.threadFloats(), shareOf(p_.filters),
                 filterTaps * p_.channels, {.output = result_});
    }

private:
    // The last panel's spare columns keep whatever the workspace held. Their sums are never stored.
    void transform(Index patch, Index place) const {
        const auto cells = p_.patches.sourceCells(patch, x_, zeros_);
        for (Index first = 0; first < p_.channels; first += p_.width) {
            const Index columns = std::min(p_.width, p_.channels - first);
            simd().transformPatch(cells.data(), first, columns,
                                  inputs_ + first * p_.block + place * simd().panelWidth(columns), p_.inputPlane);
        }
        std::array<const float*, patchStep * patchStep> outputs{};
        std::ranges::transform(p_.patches.targetOffsets(patch), outputs.begin(),
                               [&](Index offset) { return offset < 0 ? zeros_ : dy_ + offset; });
        for (Index first = 0; first < p_.filters; first += bandFilters) {
            simd().transformGradients(outputs.data(), first, std::min(bandFilters, p_.filters - first),
                                      gradients_ + first * p_.block + place * bandFilters, p_.gradientPlane);
        }
    }

    /// Tiles are numbered down one panel after another.
    void addTiles(Share tiles, Index depth, float* result, bool isFirst) {
        const Index perPanel = divideUp(p_.filters, tileRows);
        for (Index tile = tiles.begin; tile < tiles.end;) {
            const Index column = tile / perPanel * p_.width;
            const Index columns = std::min(p_.width, p_.channels - column);
            const Index first = tile % perPanel * tileRows;
            const Index end =
                std::min({roundUp(first + 1, bandFilters), first + (tiles.end - tile) * tileRows, p_.filters});
            const Index count = divideUp(end - first, tileRows);
            float* taps = result + first * filterTaps * p_.channels + column;
            lookahead_.spread({taps, (end - first) * filterTaps, columns, p_.channels}, planes * count);
            for (Index plane = 0; plane < planes; ++plane) multiplyPlane(plane, {first, end}, column, depth);
            for (Index filter = 0; filter < end - first; ++filter, taps += filterTaps * p_.channels)
                simd().restoreFilters(sums_ + filter * p_.width, p_.sumPlane, columns, taps, p_.channels, !isFirst);
            tile += count;
        }
    }

    /// For filters of one band.
    void multiplyPlane(Index plane, Share filters, Index column, Index depth) {
        const Index inBand = filters.begin % bandFilters;
        const Index count = filters.end - filters.begin;
        const Index columns = std::min(p_.width, p_.channels - column);
        const float* band = gradients_ + plane * p_.gradientPlane + (filters.begin - inBand) * p_.block;
        const float* panel = inputs_ + plane * p_.inputPlane + column * p_.block;
        if (!p_.sharesPatches) {
            lookahead_.spread({band + p_.gradientPlane, 1, depth * bandFilters}, divideUp(count, tileRows), 1);
            lookahead_.spread({panel + p_.inputPlane, 1, depth * columns}, divideUp(count, tileRows), 2);
        }
        std::array<const float*, tileRows> rows{};
        std::array<Index, tileRows> offsets{};
        for (Index row = 0; row < count; row += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = band + inBand + std::min(row + i, count - 1);
                offsets[i] = (row + i) * p_.width;
            }
            simd().multiplyTile(
                {rows.data(), 1, depth, bandFilters, panel, offsets.data(), tileRows, 0, columns, lookahead_.take()},
                {.output = sums_ + plane * p_.sumPlane});
        }
    }

    const Problem& p_;
    const float* dy_;
    const float* x_;
    const float* zeros_;
    float* result_;
    float* workspace_;
    float* sums_;
    float* inputs_;
    float* gradients_;
    Lookahead lookahead_;
};

}  // namespace

Index winogradWeightGradientWorkspace(const Step& step) {
    const Problem problem(step);
    return (problem.sharedFloats() + problem.threadFloats() * threadCount()) * floatBytes;
}

Task bindWinogradWeightGradient(const Bound& bound) {
    const Problem problem(*bound.step);
    const Task mainOp = [=, zeros = std::vector<float>(std::max(problem.channels, problem.filters))] {
#pragma omp parallel
        Summer(problem, bound, zeros.data()).sumShare();
    };
    return withSeparateEpilogue(mainOp, bound);
}

}  // namespace tensordyno::cpu
