// A 3x3 convolution, or its data gradient, by Winograd's method. Trained filters are transformed anew in each pass.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/lookahead.h"
#include "engine/backends/cpu/patches.h"
#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

constexpr Index stripDepth = 16;  // source channels whose filters are transformed together: a cache line of them

struct Problem {
    explicit Problem(const Step& step)
        : patches(step),
          depth(patches.sourceChannels()),
          columns(patches.targetChannels()),
          width(simd().tileColumns),
          panels(divideUp(columns, width)),
          strips(panels * divideUp(depth, stripDepth)),
          // Small filters stay in the cache beside a small block. Large ones are read once per block, so that is
          // larger.
          block(std::min(roundUp(divideUp(patches.count(), threadCount()), tileRows),
                         isLarge() ? 11 * tileRows : 4 * tileRows)),
          filterPlane(depth * simd().panelWidth(columns) + planeGap),
          inputPlane(block * depth + planeGap),
          outputPlane(block * columns + planeGap),
          isTurned(isDataGradient(*step.head)),
          isPrepacked(hasConstantFilters(step)) {}

    bool isLarge() const { return depth * columns > 64 * 128; }
    Index threadFloats() const { return planes * (inputPlane + outputPlane); }
    Index filterBytes() const { return planes * filterPlane * floatBytes; }

    Patches patches;
    Index depth, columns;
    Index width, panels, strips;
    Index block;  ///< patches that a thread takes at once
    Index filterPlane, inputPlane, outputPlane;
    bool isTurned, isPrepacked;
};

/// Into [plane][panel][depth][width].
void transformStrip(const Problem& problem, const float* filters, Index strip, float* transformed) {
    const Index column = strip % problem.panels * problem.width;
    const Index first = strip / problem.panels * stripDepth;
    const Index columns = std::min(problem.width, problem.columns - column);
    const Index depth = std::min(stripDepth, problem.depth - first);
    const Index width = simd().panelWidth(columns);
    const Index tapStride = stripDepth * width;
    alignas(64) std::array<float, filterTaps * stripDepth * mostTileColumns> taps;
    for (Index tap = 0; tap < filterTaps; ++tap) {
        float* target = taps.data() + tap * tapStride;
        if (problem.isTurned) {
            const float* source = filters + ((first + 1) * filterTaps - 1 - tap) * problem.columns + column;
            simd().packRows({source, depth, columns, filterTaps * problem.columns}, target);
        } else {
            const float* source = filters + (column * filterTaps + tap) * problem.depth + first;
            simd().packColumns({source, columns, depth, filterTaps * problem.depth}, target);
        }
    }
    simd().transformFilters(taps.data(), tapStride, depth * width, transformed + column * problem.depth + first * width,
                            problem.filterPlane);
}

void multiplyPlane(const Problem& problem, Index count, const float* inputs, const float* filters, float* sums,
                   Lookahead& lookahead) {
    const Index tiles = divideUp(count, tileRows);
    std::array<const float*, tileRows> rows{};
    std::array<Index, tileRows> offsets{};
    if (problem.isLarge())
        lookahead.spread({inputs + problem.inputPlane, 1, count * problem.depth}, tiles * problem.panels, 1);
    if (problem.isLarge())
        lookahead.spread({sums + problem.outputPlane, 1, count * problem.columns}, tiles * problem.panels, 2);
    for (Index column = 0; column < problem.columns; column += problem.width) {
        Tile tile{.rows = rows.data(),
                  .segmentDepth = problem.depth,
                  .panel = filters + column * problem.depth,
                  .outputOffsets = offsets.data(),
                  .rowCount = tileRows,
                  .column = column,
                  .columnCount = std::min(problem.width, problem.columns - column)};
        const Index panelFloats = problem.depth * simd().panelWidth(tile.columnCount);
        if (problem.isLarge()) lookahead.spread({tile.panel + panelFloats, 1, panelFloats}, tiles);
        for (Index row = 0; row < count; row += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = inputs + std::min(row + i, count - 1) * problem.depth;
                offsets[i] = (row + i) * problem.columns;
            }
            tile.wanted = lookahead.take();
            simd().multiplyTile(tile, {.output = sums});
        }
    }
}

void convolveBlock(const Problem& problem, const Bound& bound, const float* filters, const float* zeros, Share block,
                   const Finish& finish) {
    float* inputs = reinterpret_cast<float*>(bound.workspace) + problem.threadFloats() * omp_get_thread_num();
    float* sums = inputs + planes * problem.inputPlane;
    const Index count = block.end - block.begin;
    for (Index i = 0; i < count; ++i) {
        const auto cells = problem.patches.sourceCells(block.begin + i, bound.inputs[0].floats(), zeros);
        simd().transformPatch(cells.data(), 0, problem.depth, inputs + i * problem.depth, problem.inputPlane);
    }
    Lookahead lookahead;
    for (Index plane = 0; plane < planes; ++plane) {
        multiplyPlane(problem, count, inputs + plane * problem.inputPlane, filters + plane * problem.filterPlane,
                      sums + plane * problem.outputPlane, lookahead);
    }
    for (Index i = 0; i < count; ++i) {
        simd().finishPatch(sums + i * problem.columns, problem.outputPlane, problem.columns,
                           problem.patches.targetOffsets(block.begin + i).data(), finish);
    }
}

}  // namespace

std::optional<Candidate> winogradCandidate(const Step& step) {
    if (!Patches::suit(step)) return std::nullopt;
    Candidate candidate{.name = fmt::format("Winograd 4x4, {}", simd().name), .variant = winogradVariant};
    if (isWeightGradient(*step.head)) {
        candidate.workspaceBytes = winogradWeightGradientWorkspace(step);
        return candidate;
    }
    const Problem problem(step);
    candidate.workspaceBytes = problem.threadFloats() * threadCount() * floatBytes;
    (problem.isPrepacked ? candidate.packedBytes : candidate.workspaceBytes) += problem.filterBytes();
    return candidate;
}

std::vector<std::byte> packWinogradFilters(const Step& step, const float* filters) {
    const Problem problem(step);
    std::vector<std::byte> packed(problem.filterBytes());
#pragma omp parallel for
    for (Index strip = 0; strip < problem.strips; ++strip)
        transformStrip(problem, filters, strip, reinterpret_cast<float*>(packed.data()));
    return packed;
}

Task bindWinograd(const Bound& bound) {
    if (isWeightGradient(*bound.step->head)) return bindWinogradWeightGradient(bound);
    const Problem problem(*bound.step);
    float* given = bound.inputs[filterSlot].floats();
    float* filters = problem.isPrepacked
                         ? given
                         : reinterpret_cast<float*>(bound.workspace) + problem.threadFloats() * threadCount();
    return withTail(bound, [&](const Finish& finish) -> Task {
        return [=, zeros = std::vector<float>(problem.depth)] {
#pragma omp parallel
            {
                if (!problem.isPrepacked) {
#pragma omp for
                    for (Index strip = 0; strip < problem.strips; ++strip)
                        transformStrip(problem, given, strip, filters);
                }
                forEachPiece(shareOf(problem.patches.count()), problem.block,
                             [&](Share block) { convolveBlock(problem, bound, filters, zeros.data(), block, finish); });
            }
        };
    });
}

}  // namespace tensordyno::cpu
