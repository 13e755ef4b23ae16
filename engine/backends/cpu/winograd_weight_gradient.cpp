// A convolution's weight gradient by Winograd's method, read backwards: each plane sums the products of x's and
// dy's transforms over a block of patches, and those sums are added to the taps.
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/patches.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostSharedPatches = 128;     // in a block: a panel of them still fits the first-level cache
constexpr Index mostOwnPatches = 48;         // so that a thread's planes stay in its second-level cache
constexpr Index bandFilters = 8 * tileRows;  // whole tiles, and whole vectors
constexpr Index largestPartBytes = 1 << 20;

struct Problem {
    Problem(const Step& step, std::size_t form)
        : patches(step, form),
          planes(patches.planes()),
          channels(patches.sourceChannels()),
          filters(patches.targetChannels()),
          size(filters * patches.taps() * channels),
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
    Index planes, channels, filters, size, width;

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
          inputs_(p_.sharesPatches ? sums_ + p_.planes * p_.sumPlane : workspace_),
          gradients_(inputs_ + p_.planes * p_.inputPlane) {}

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
        const Index partOffset = p_.planes * p_.sumPlane + p_.transformFloats();
        const Share own = shareOf(p_.patches.count());
        forEachPiece(own, p_.block, [&](Share block) {
            for (Index patch = block.begin; patch < block.end; ++patch) transform(patch, patch - block.begin);
            addTiles({0, tiles}, block.end - block.begin, sums_ + partOffset, block.begin == own.begin);
        });
#pragma omp barrier
        sumParts(workspace_ + partOffset, omp_get_num_threads(), p_.threadFloats(), shareOf(p_.filters),
                 p_.patches.taps() * p_.channels, {.output = result_});
    }

private:
    // The last panel's spare columns keep whatever the workspace held. Their sums are never stored.
    void transform(Index patch, Index place) const {
        const auto cells = p_.patches.sourceCells(patch, x_, zeros_);
        for (Index first = 0; first < p_.channels; first += p_.width) {
            const Index columns = std::min(p_.width, p_.channels - first);
            p_.patches.loops().transformPatch(cells.data(), first, columns,
                                              inputs_ + first * p_.block + place * simd().panelWidth(columns),
                                              p_.inputPlane);
        }
        const auto outputs = p_.patches.targetCells(patch, dy_, zeros_);
        for (Index first = 0; first < p_.filters; first += bandFilters) {
            p_.patches.loops().transformGradients(outputs.data(), first, std::min(bandFilters, p_.filters - first),
                                                  gradients_ + first * p_.block + place * bandFilters,
                                                  p_.gradientPlane);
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
            float* taps = result + first * p_.patches.taps() * p_.channels + column;
            lookahead_.spread({taps, (end - first) * p_.patches.taps(), columns, p_.channels}, p_.planes * count);
            for (Index plane = 0; plane < p_.planes; ++plane) multiplyPlane(plane, {first, end}, column, depth);
            for (Index filter = 0; filter < end - first; ++filter, taps += p_.patches.taps() * p_.channels)
                p_.patches.loops().restoreFilters(sums_ + filter * p_.width, p_.sumPlane, columns, taps, p_.channels,
                                                  !isFirst);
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
        multiplyRows({band + inBand, count, depth, 1, bandFilters}, panel, {0, columns},
                     {.output = sums_ + plane * p_.sumPlane}, p_.width, &lookahead_);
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

Index winogradWeightGradientWorkspace(const Step& step, std::size_t form) {
    const Problem problem(step, form);
    return (problem.sharedFloats() + problem.threadFloats() * threadCount()) * floatBytes;
}

Task bindWinogradWeightGradient(const Bound& bound, std::size_t form) {
    const Problem problem(*bound.step, form);
    const Task mainOp = [=, zeros = std::vector<float>(std::max(problem.channels, problem.filters))] {
#pragma omp parallel
        Summer(problem, bound, zeros.data()).sumShare();
    };
    return withSeparateEpilogue(mainOp, bound);
}

}  // namespace tensordyno::cpu
