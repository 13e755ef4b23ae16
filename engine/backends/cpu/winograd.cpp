// Winograd's F(4x4, 3x3) for constant filters: a quarter of the multiplications. Each 6x6 patch of the input becomes 36
// values per channel, each of those takes part in one matrix product, and the 36 results become 4x4 outputs.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <array>

#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

constexpr Index planes = patchSide * patchSide;
constexpr Index planeGap = 16;  // keeps the planes from all falling into the same sets of the cache

struct Problem {
    explicit Problem(const Step& step)
        : g(step.geometry()),
          down(divideUp(g.outHeight, patchStep)),
          across(divideUp(g.outWidth, patchStep)),
          patches(g.images * down * across),
          panels(divideUp(g.filters, simd().tileColumns)),
          panelFloats(g.channels * simd().tileColumns),
          // Small filters stay in the cache beside a small block. Large ones are read once per block, so that is
          // larger.
          block(std::min(roundUp(divideUp(patches, threadCount()), tileRows),
                         g.channels * g.filters <= 64 * 128 ? 4 * tileRows : 11 * tileRows)),
          inputPlane(block * g.channels + planeGap),
          outputPlane(block * g.filters + planeGap) {}

    Index threadFloats() const { return planes * (inputPlane + outputPlane); }

    Geometry g;
    Index down, across, patches;
    Index panels, panelFloats;
    Index block;  ///< patches that a thread takes at once
    Index inputPlane, outputPlane;
};

/// The matrix G, for the points 0, 1, -1, 2, -2 and infinity.
std::array<double, patchSide> transformTaps(double a, double b, double c) {
    return {a / 4, -(a + b + c) / 6, -(a - b + c) / 6, (a + 2 * b + 4 * c) / 24, (a - 2 * b + 4 * c) / 24, c};
}

/// Calls visit(cell, pixel) for the cells of a patch's square that lie inside a map.
template <class Visit>
void forEachCell(const Problem& problem, Index patch, Index side, const Window& padding, Index height, Index width,
                 Visit visit) {
    const Index image = patch / (problem.down * problem.across);
    const Index top = patch / problem.across % problem.down * patchStep - padding.padTop;
    const Index left = patch % problem.across * patchStep - padding.padLeft;
    for (Index y = std::max<Index>(top, 0); y < std::min(top + side, height); ++y) {
        for (Index x = std::max<Index>(left, 0); x < std::min(left + side, width); ++x) {
            visit((y - top) * side + x - left, (image * height + y) * width + x);
        }
    }
}

void multiplyPlane(const Problem& problem, Index count, const float* inputs, const float* filters, float* sums) {
    const Simd& vectors = simd();
    std::array<const float*, tileRows> rows{};
    std::array<Index, tileRows> offsets{};
    for (Index panel = 0; panel < problem.panels; ++panel) {
        const Index column = panel * vectors.tileColumns;
        const Index columns = std::min(vectors.tileColumns, problem.g.filters - column);
        for (Index row = 0; row < count; row += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = inputs + std::min(row + i, count - 1) * problem.g.channels;
                offsets[i] = (row + i) * problem.g.filters;
            }
            vectors.multiplyTile({rows.data(), 1, problem.g.channels, 1, filters + panel * problem.panelFloats,
                                  offsets.data(), tileRows, column, columns},
                                 {.output = sums});
        }
    }
}

void convolveBlock(const Problem& problem, const Bound& bound, const float* zeros, Index first, Index count,
                   const Finish& finish) {
    const Geometry& g = problem.g;
    float* inputs = reinterpret_cast<float*>(bound.workspace) + problem.threadFloats() * omp_get_thread_num();
    float* sums = inputs + planes * problem.inputPlane;
    for (Index i = 0; i < count; ++i) {
        std::array<const float*, planes> cells{};
        cells.fill(zeros);
        forEachCell(problem, first + i, patchSide, g.window, g.height, g.width,
                    [&](Index cell, Index pixel) { cells[cell] = bound.inputs[0].floats() + pixel * g.channels; });
        simd().transformPatch(cells.data(), g.channels, inputs + i * g.channels, problem.inputPlane);
    }
    for (Index plane = 0; plane < planes; ++plane) {
        multiplyPlane(problem, count, inputs + plane * problem.inputPlane,
                      bound.inputs[filterSlot].floats() + plane * problem.panels * problem.panelFloats,
                      sums + plane * problem.outputPlane);
    }
    for (Index i = 0; i < count; ++i) {
        std::array<Index, patchStep * patchStep> offsets{};
        offsets.fill(-1);
        forEachCell(problem, first + i, patchStep, {}, g.outHeight, g.outWidth,
                    [&](Index cell, Index pixel) { offsets[cell] = pixel * g.filters; });
        simd().finishPatch(sums + i * g.filters, problem.outputPlane, g.filters, offsets.data(), finish);
    }
}

}  // namespace

std::optional<Candidate> winogradCandidate(const Step& step) {
    constexpr Index fewestChannels = 8;  // below that, the transforms cost more than they save
    if (step.head != Op::conv || !step.inputs[filterSlot].constant) return std::nullopt;
    const Problem problem(step);
    const Window& w = problem.g.window;
    if (w.height != 3 || w.width != 3 || w.strideY * w.strideX != 1 || problem.g.channels < fewestChannels ||
        problem.g.isDense() || w.isDilated())
        return std::nullopt;
    return Candidate{.name = fmt::format("Winograd 4x4, {}", simd().name),
                     .variant = winogradVariant,
                     .workspaceBytes = problem.threadFloats() * threadCount() * floatBytes,
                     .packedBytes = planes * problem.panels * problem.panelFloats * floatBytes};
}

std::vector<std::byte> packWinogradFilters(const Step& step, const float* filters) {
    const Problem problem(step);
    const Index channels = problem.g.channels;
    const Index width = simd().tileColumns;
    const Index planeFloats = problem.panels * problem.panelFloats;
    std::vector<std::byte> packed(planes * planeFloats * floatBytes);
#pragma omp parallel for
    for (Index pair = 0; pair < problem.panels * channels; ++pair) {
        const Index firstFilter = pair / channels * width;
        for (Index filter = firstFilter; filter < std::min(firstFilter + width, problem.g.filters); ++filter) {
            const auto tap = [&](Index index) { return filters[(filter * 9 + index) * channels + pair % channels]; };
            const auto column = [&](Index s) { return transformTaps(tap(s), tap(3 + s), tap(6 + s)); };
            const std::array columns{column(0), column(1), column(2)};
            float* target = reinterpret_cast<float*>(packed.data()) + pair * width + filter - firstFilter;
            for (Index y = 0; y < patchSide; ++y) {
                const auto line = transformTaps(columns[0][y], columns[1][y], columns[2][y]);
                for (Index x = 0; x < patchSide; ++x)
                    target[(y * patchSide + x) * planeFloats] = static_cast<float>(line[x]);
            }
        }
    }
    return packed;
}

Task bindWinograd(const Bound& bound) {
    const Problem problem(*bound.step);
    return withTail(bound, [&](const Finish& finish) -> Task {
        return [=, zeros = std::vector<float>(problem.g.channels)] {
#pragma omp parallel
            {
                const Share share = shareOf(problem.patches);
                for (Index first = share.begin; first < share.end; first += problem.block) {
                    convolveBlock(problem, bound, zeros.data(), first, std::min(problem.block, share.end - first),
                                  finish);
                }
            }
        };
    });
}

}  // namespace tensordyno::cpu
