// A 3x3 convolution, or its data gradient, by Winograd's method. Trained filters are transformed anew in each pass.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/lookahead.h"
#include "engine/backends/cpu/patches.h"

namespace tensordyno::cpu {
namespace {

constexpr Index stripDepth = 16;  // source channels whose filters are transformed together: a cache line of them
constexpr Index chunkDepth = 4 * stripDepth;
constexpr Index mostSharedPatches = 22 * tileRows;

struct Problem {
    explicit Problem(const Step& step)
        : patches(step),
          depth(patches.sourceChannels()),
          columns(patches.targetChannels()),
          width(simd().tileColumns),
          panels(divideUp(columns, width)),
          isTurned(isDataGradient(*step.mainOp)),
          isPacked(hasConstantFilters(step)),
          isLarge(depth * columns > 64 * 128),
          sharesPanels(isLarge && patches.count() <= mostSharedPatches &&
                       5 * panels >= 4 * roundUp(panels, threadCount())),
          // Small filters stay in the cache beside a small block. Large ones are read once for each block.
          block(sharesPanels ? roundUp(patches.count(), tileRows)
                             : std::min(roundUp(divideUp(patches.count(), threadCount()), tileRows),
                                        (isLarge ? 11 : 4) * tileRows)),
          filterPlane((sharesPanels && !isPacked ? chunkDepth * width : depth * simd().panelWidth(columns)) + planeGap),
          inputPlane(block * depth + planeGap),
          sumPlane(block * (sharesPanels ? width : columns) + planeGap) {}

    Index strips() const { return panels * divideUp(depth, stripDepth); }
    Index columnsFrom(Index column) const { return std::min(width, columns - column); }

    Index trainedFilterFloats() const { return isPacked ? 0 : planes * filterPlane; }
    Index sharedFloats() const { return sharesPanels ? planes * inputPlane : trainedFilterFloats(); }
    Index threadFloats() const {
        return planes * sumPlane + (sharesPanels ? trainedFilterFloats() : planes * inputPlane);
    }

    Patches patches;
    Index depth, columns;
    Index width, panels;
    bool isTurned, isPacked, isLarge;

    /// Threads usually take blocks of patches. Where those are few, the filters are the larger part of the work: each
    /// thread takes panels, and transforms trained filters a chunk at a time, while they stay in its cache.
    bool sharesPanels;
    Index block;
    Index filterPlane, inputPlane, sumPlane;
};

/// All nine taps of some source channels, for a panel.
Area tapsOf(const Problem& p, const float* filters, Index first, Index depth, Index column) {
    if (p.isTurned)
        return {filters + first * filterTaps * p.columns + column, depth * filterTaps, p.columnsFrom(column),
                p.columns};
    return {filters + column * filterTaps * p.depth + first, p.columnsFrom(column) * filterTaps, depth, p.depth};
}

void transformStrip(const Problem& p, const float* filters, Index first, Index column, float* transformed) {
    const Index depth = std::min(stripDepth, p.depth - first);
    const Index tapFloats = depth * simd().panelWidth(p.columnsFrom(column));
    const Area all = tapsOf(p, filters, first, depth, column);
    alignas(64) std::array<float, filterTaps * stripDepth * mostTileColumns> taps;
    for (Index tap = 0; tap < filterTaps; ++tap) {
        const Area own{all.first + (p.isTurned ? filterTaps - 1 - tap : tap) * all.stride, all.rows / filterTaps,
                       all.columns, all.stride * filterTaps};
        (p.isTurned ? simd().packRows : simd().packColumns)(own, taps.data() + tap * tapFloats);
    }
    simd().transformFilters(taps.data(), tapFloats, tapFloats, transformed, p.filterPlane);
}

/// Into [plane][panel][depth][width], inside a parallel region.
void transformAllFilters(const Problem& p, const float* filters, float* transformed) {
#pragma omp for
    for (Index strip = 0; strip < p.strips(); ++strip) {
        const Index column = strip % p.panels * p.width;
        const Index first = strip / p.panels * stripDepth;
        transformStrip(p, filters, first, column,
                       transformed + column * p.depth + first * simd().panelWidth(p.columnsFrom(column)));
    }
}

/// One thread's share of the work.
class Convolver {
public:
    Convolver(const Problem& problem, const Bound& bound, const Finish& finish, const float* zeros)
        : p_(problem),
          source_(bound.inputs[0].floats()),
          given_(bound.inputs[filterSlot].floats()),
          zeros_(zeros),
          finish_(finish) {
        auto* shared = reinterpret_cast<float*>(bound.workspace);
        sums_ = shared + p_.sharedFloats() + p_.threadFloats() * omp_get_thread_num();
        float* own = sums_ + planes * p_.sumPlane;
        inputs_ = p_.sharesPanels ? shared : own;
        filters_ = p_.isPacked ? given_ : p_.sharesPanels ? own : shared;
    }

    void convolveShare() {
        const Index count = p_.patches.count();
        if (!p_.sharesPanels) {
            if (!p_.isPacked) transformAllFilters(p_, given_, filters_);
            forEachPiece(shareOf(count), p_.block, [&](Share block) { convolveBlock(block); });
            return;
        }
        transformPatches(shareOf(count), 0);
#pragma omp barrier
        const Share panels = shareOf(p_.panels);
        for (Index panel = panels.begin; panel < panels.end; ++panel) convolvePanel(panel * p_.width);
    }

private:
    void transformPatches(Share patches, Index origin) const {
        for (Index patch = patches.begin; patch < patches.end; ++patch) {
            simd().transformPatch(p_.patches.sourceCells(patch, source_, zeros_).data(), 0, p_.depth,
                                  inputs_ + (patch - origin) * p_.depth, p_.inputPlane);
        }
    }

    void finishPatches(Share patches, Index column, Index columns) const {
        for (Index patch = patches.begin; patch < patches.end; ++patch) {
            simd().finishPatch(sums_ + (patch - patches.begin) * columns, p_.sumPlane, columns,
                               p_.patches.targetOffsets(patch).data(), shifted(finish_, 0, column));
        }
    }

    /// Of one plane's inputs and a panel, into some columns of sums whose rows lie `stride` apart.
    void multiply(const Area& inputs, const float* panel, Index columns, Index stride, const Finish& finish) {
        std::array<const float*, tileRows> rows{};
        std::array<Index, tileRows> offsets{};
        for (Index row = 0; row < inputs.rows; row += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = inputs.first + std::min(row + i, inputs.rows - 1) * inputs.stride;
                offsets[i] = (row + i) * stride;
            }
            simd().multiplyTile(
                {rows.data(), 1, inputs.columns, 1, panel, offsets.data(), tileRows, 0, columns, lookahead_.take()},
                finish);
        }
    }

    void convolveBlock(Share block) {
        const Index count = block.end - block.begin;
        const Index tiles = divideUp(count, tileRows);
        transformPatches(block, block.begin);
        for (Index plane = 0; plane < planes; ++plane) {
            const float* inputs = inputs_ + plane * p_.inputPlane;
            float* sums = sums_ + plane * p_.sumPlane;
            if (p_.isLarge) {
                lookahead_.spread({inputs + p_.inputPlane, 1, count * p_.depth}, tiles * p_.panels, 1);
                lookahead_.spread({sums + p_.sumPlane, 1, count * p_.columns}, tiles * p_.panels, 2);
            }
            for (Index column = 0; column < p_.columns; column += p_.width) {
                const float* panel = filters_ + plane * p_.filterPlane + column * p_.depth;
                const Index floats = p_.depth * simd().panelWidth(p_.columnsFrom(column));
                if (p_.isLarge) lookahead_.spread({panel + floats, 1, floats}, tiles);
                multiply({inputs, count, p_.depth, p_.depth}, panel, p_.columnsFrom(column), p_.columns,
                         {.output = sums + column});
            }
        }
        finishPatches(block, 0, p_.columns);
    }

    void convolvePanel(Index column) {
        const Index count = p_.patches.count();
        const Index tiles = divideUp(count, tileRows);
        const Index columns = p_.columnsFrom(column);
        const Index width = simd().panelWidth(columns);
        const Index atOnce = p_.isPacked ? 4 * chunkDepth : chunkDepth;
        for (Index first = 0; first < p_.depth; first += atOnce) {
            const Index depth = std::min(atOnce, p_.depth - first);
            if (!p_.isPacked) transformChunk({first, first + depth}, column, planes * tiles);
            const float* panel = p_.isPacked ? filters_ + column * p_.depth + first * width : filters_;
            for (Index plane = 0; plane < planes; ++plane, panel += p_.filterPlane) {
                const float* inputs = inputs_ + plane * p_.inputPlane + first;
                if (p_.isPacked) lookahead_.spread({panel + p_.filterPlane, 1, depth * width}, tiles);
                lookahead_.spread({inputs + p_.inputPlane, count, depth, p_.depth}, tiles, 1);
                multiply({inputs, count, depth, p_.depth}, panel, columns, columns,
                         finishOfPart({.output = sums_ + plane * p_.sumPlane}, first == 0, true));
            }
        }
        finishPatches({0, count}, column, columns);
    }

    /// The tiles that follow fetch the next chunk.
    void transformChunk(Share chunk, Index column, Index tiles) {
        const Index width = simd().panelWidth(p_.columnsFrom(column));
        for (Index first = chunk.begin; first < chunk.end; first += stripDepth)
            transformStrip(p_, given_, first, column, filters_ + (first - chunk.begin) * width);
        const bool isLast = chunk.end == p_.depth;
        if (isLast && column + p_.width >= p_.columns) return;
        lookahead_.spread(tapsOf(p_, given_, isLast ? 0 : chunk.end, chunkDepth, isLast ? column + p_.width : column),
                          tiles);
    }

    const Problem& p_;
    const float* source_;
    float* given_;
    const float* zeros_;
    Finish finish_;
    float* sums_ = nullptr;
    float* inputs_ = nullptr;
    float* filters_ = nullptr;
    Lookahead lookahead_;
};

}  // namespace

std::optional<Candidate> winogradCandidate(const Step& step) {
    if (!Patches::suit(step)) return std::nullopt;
    Candidate candidate{.name = fmt::format("Winograd 4x4, {}", simd().name), .variant = winogradVariant};
    if (isWeightGradient(*step.mainOp)) {
        candidate.workspaceBytes = winogradWeightGradientWorkspace(step);
        return candidate;
    }
    const Problem problem(step);
    candidate.workspaceBytes = (problem.sharedFloats() + problem.threadFloats() * threadCount()) * floatBytes;
    if (problem.isPacked) candidate.packedBytes = planes * problem.filterPlane * floatBytes;
    return candidate;
}

void packWinogradFilters(const Step& step, const float* filters, float* packed) {
    const Problem problem(step);
#pragma omp parallel
    transformAllFilters(problem, filters, packed);
}

Task bindWinograd(const Bound& bound) {
    if (isWeightGradient(*bound.step->mainOp)) return bindWinogradWeightGradient(bound);
    const Problem problem(*bound.step);
    return withEpilogue(bound, [&](const Finish& finish) -> Task {
        return [=, zeros = std::vector<float>(problem.depth)] {
#pragma omp parallel
            Convolver(problem, bound, finish, zeros.data()).convolveShare();
        };
    });
}

}  // namespace tensordyno::cpu
