// A 3x3 convolution, or its data gradient, by Winograd's method. Trained filters are transformed anew in each pass.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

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
                         depth * columns <= 64 * 128 ? 4 * tileRows : 11 * tileRows)),
          filterPlane(panels * depth * width + planeGap),
          inputPlane(block * depth + planeGap),
          outputPlane(block * columns + planeGap),
          isTurned(isDataGradient(*step.head)),
          isPrepacked(step.head == Op::conv && step.inputs[filterSlot].constant) {}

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
    const Index tapStride = stripDepth * problem.width;
    std::array<float, filterTaps * stripDepth * mostTileColumns> taps;
    if (columns < problem.width) taps.fill(0);
    for (Index tap = 0; tap < filterTaps; ++tap) {
        float* target = taps.data() + tap * tapStride;
        for (Index k = 0; k < depth && problem.isTurned; ++k) {
            std::copy_n(filters + ((first + k + 1) * filterTaps - 1 - tap) * problem.columns + column, columns,
                        target + k * problem.width);
        }
        for (Index i = 0; i < columns && !problem.isTurned; ++i) {
            const float* source = filters + ((column + i) * filterTaps + tap) * problem.depth + first;
            for (Index k = 0; k < depth; ++k) target[k * problem.width + i] = source[k];
        }
    }
    simd().transformFilters(taps.data(), tapStride, depth * problem.width,
                            transformed + column * problem.depth + first * problem.width, problem.filterPlane);
}

void multiplyPlane(const Problem& problem, Index count, const float* inputs, const float* filters, float* sums) {
    const Index panelFloats = problem.depth * problem.width;
    std::array<const float*, tileRows> rows{};
    std::array<Index, tileRows> offsets{};
    for (Index column = 0; column < problem.columns; column += problem.width, filters += panelFloats) {
        Tile tile{.rows = rows.data(),
                  .segments = 1,
                  .segmentDepth = problem.depth,
                  .panel = filters,
                  .outputOffsets = offsets.data(),
                  .rowCount = tileRows,
                  .column = column,
                  .columnCount = std::min(problem.width, problem.columns - column)};
        for (Index row = 0; row < count; row += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = inputs + std::min(row + i, count - 1) * problem.depth;
                offsets[i] = (row + i) * problem.columns;
            }
            tile.fetchNextPanel(row / tileRows, panelFloats);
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
    for (Index plane = 0; plane < planes; ++plane) {
        multiplyPlane(problem, count, inputs + plane * problem.inputPlane, filters + plane * problem.filterPlane,
                      sums + plane * problem.outputPlane);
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
