// A 3x3 convolution's weight gradient by Winograd's method, read backwards: each plane sums the products of x's and
// dy's transforms over all patches, and the 36 sums become 9 taps. The threads share one block of patches at a time.
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/lookahead.h"
#include "engine/backends/cpu/patches.h"
#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostPatches = 128;  // in a block: a panel of them still fits the first-level cache

struct Problem {
    explicit Problem(const Step& step)
        : patches(step),
          channels(patches.sourceChannels()),
          filters(patches.targetChannels()),
          width(simd().tileColumns),
          panels(divideUp(channels, width)),
          block(std::min(patches.count(), mostPatches)),
          inputPlane(block * simd().panelWidth(channels) + planeGap),
          gradientPlane(roundUp(filters, bandFilters) * block + planeGap),
          sumPlane(filters * channels + planeGap) {}

    Patches patches;
    Index channels, filters;
    Index width, panels, block;
    Index inputPlane;     ///< [panel][patch][width]
    Index gradientPlane;  ///< [band][patch][bandFilters]
    Index sumPlane;       ///< [filter][channel]
};

class Summer {
public:
    explicit Summer(const Bound& bound)
        : problem_(*bound.step),
          dy_(bound.inputs[0].floats()),
          x_(bound.inputs[1].floats()),
          result_(bound.outputs[0].floats()),
          inputs_(reinterpret_cast<float*>(bound.workspace)),
          gradients_(inputs_ + planes * problem_.inputPlane),
          sums_(gradients_ + planes * problem_.gradientPlane),
          zeros_(std::max(problem_.channels, problem_.filters)) {}

    void operator()() const {
        const Problem& p = problem_;
#pragma omp parallel
        {
            forEachPiece({0, p.patches.count()}, p.block, [&](Share block) {
#pragma omp for
                for (Index patch = block.begin; patch < block.end; ++patch) transform(patch, patch - block.begin);
#pragma omp for
                for (Index item = 0; item < planes * p.panels; ++item)
                    addProducts(item / p.panels, item % p.panels * p.width, block);
            });
#pragma omp for
            for (Index filter = 0; filter < p.filters; ++filter) {
                simd().restoreFilters(sums_ + filter * p.channels, p.sumPlane, p.channels,
                                      result_ + filter * filterTaps * p.channels);
            }
        }
    }

private:
    // The last panel's spare columns keep whatever the workspace held. Their sums are never stored.
    void transform(Index patch, Index place) const {
        const Problem& p = problem_;
        const auto cells = p.patches.sourceCells(patch, x_, zeros_.data());
        for (Index first = 0; first < p.channels; first += p.width) {
            const Index columns = std::min(p.width, p.channels - first);
            simd().transformPatch(cells.data(), first, columns,
                                  inputs_ + first * p.block + place * simd().panelWidth(columns), p.inputPlane);
        }
        std::array<const float*, patchStep * patchStep> outputs{};
        std::ranges::transform(p.patches.targetOffsets(patch), outputs.begin(),
                               [&](Index offset) { return offset < 0 ? zeros_.data() : dy_ + offset; });
        for (Index first = 0; first < p.filters; first += bandFilters) {
            simd().transformGradients(outputs.data(), first, std::min(bandFilters, p.filters - first),
                                      gradients_ + first * p.block + place * bandFilters, p.gradientPlane);
        }
    }

    void addProducts(Index plane, Index column, Share block) const {
        const Problem& p = problem_;
        float* sums = sums_ + plane * p.sumPlane;
        std::array<const float*, tileRows> rows{};
        std::array<Index, tileRows> offsets{};
        Tile tile{.rows = rows.data(),
                  .segmentDepth = block.end - block.begin,
                  .rowStep = bandFilters,
                  .panel = inputs_ + plane * p.inputPlane + column * p.block,
                  .outputOffsets = offsets.data(),
                  .column = column,
                  .columnCount = std::min(p.width, p.channels - column)};
        const Finish finish = finishOfPart({.output = sums}, block.begin == 0, true);
        const Index tiles = divideUp(p.filters, tileRows);
        const Index panelFloats = p.block * simd().panelWidth(tile.columnCount);
        Lookahead lookahead;
        lookahead.spread({tile.panel + panelFloats, 1, panelFloats}, tiles);
        if (column + p.width >= p.channels)
            lookahead.spread({gradients_ + (plane + 1) * p.gradientPlane, 1, p.gradientPlane}, tiles, 1);
        for (Index filter = 0; filter < p.filters; filter += tileRows) {
            const float* band = gradients_ + plane * p.gradientPlane + (filter - filter % bandFilters) * p.block;
            tile.rowCount = std::min(tileRows, p.filters - filter);
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = band + filter % bandFilters + std::min(i, tile.rowCount - 1);
                offsets[i] = (filter + i) * p.channels;
            }
            lookahead.addOutputs(finish, offsets.data(), column + tileRows * p.channels, tile.columnCount);
            tile.wanted = lookahead.take();
            simd().multiplyTile(tile, finish);
        }
    }

    Problem problem_;
    const float* dy_;
    const float* x_;
    float* result_;
    float* inputs_;
    float* gradients_;
    float* sums_;
    std::vector<float> zeros_;
};

}  // namespace

Index winogradWeightGradientWorkspace(const Step& step) {
    const Problem problem(step);
    return planes * (problem.inputPlane + problem.gradientPlane + problem.sumPlane) * floatBytes;
}

Task bindWinogradWeightGradient(const Bound& bound) { return withSeparateTail(Summer(bound), bound); }

}  // namespace tensordyno::cpu
