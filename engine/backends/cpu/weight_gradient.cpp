// A convolution's weight gradient as a matrix product: rows are filters, columns are taps x channels, and the depth
// runs over the output's pixels, a chunk at a time.
#include <omp.h>

#include <algorithm>
#include <array>

#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

constexpr Index chunkPixels = 256;
constexpr Index blockFilters = 32 * tileRows;
constexpr Index largestPartBytes = 1 << 20;

struct Problem {
    explicit Problem(const Step& step)
        : g(flatGeometry(step)),
          columns(g.window.taps() * g.channels),
          size(g.filters * columns),
          panels(divideUp(columns, simd().tileColumns)),
          scratchFloats(chunkPixels * (blockFilters + simd().tileColumns)),
          sharesPixels(size * floatBytes <= largestPartBytes && g.outPixels() >= chunkPixels * threadCount()) {}

    Geometry g;
    Index columns;
    Index size;
    Index panels;
    Index scratchFloats;

    /// Small filters are summed by all threads, each over its own pixels. Large ones are divided among the threads.
    bool sharesPixels;
};

/// Packs a chunk of dy as [tile][pixel][row].
void packGradients(const Geometry& g, const float* dy, Share pixels, Share filters, float* packed) {
    const Index depth = pixels.end - pixels.begin;
    for (Index k = 0; k < depth; ++k) {
        const float* source = dy + (pixels.begin + k) * g.filters;
        float* target = packed + k * tileRows;
        Index filter = filters.begin;
        for (; filter + tileRows <= filters.end; filter += tileRows, target += depth * tileRows) {
            for (Index i = 0; i < tileRows; ++i) target[i] = source[filter + i];
        }
        for (Index i = 0; i < tileRows && filter < filters.end; ++i)
            target[i] = filter + i < filters.end ? source[filter + i] : 0;
    }
}

/// Packs what a panel's columns read of x, for a chunk of the output's pixels.
void packInputs(const Problem& problem, const float* x, Share pixels, Index panel, float* packed) {
    const Geometry& g = problem.g;
    const Index width = simd().tileColumns;
    const Index tapsInRun = g.window.dilationX == 1 ? g.window.width : 1;
    const Index runColumns = tapsInRun * g.channels;  // neighbours in x too
    const Index end = std::min((panel + 1) * width, problem.columns);
    std::fill_n(packed, (pixels.end - pixels.begin) * width, 0.0F);
    for (Index column = panel * width, count = 0; column < end; column += count) {
        const Index firstTap = column / runColumns * tapsInRun;
        const Index inLine = firstTap % g.window.width * g.window.dilationX * g.channels + column % runColumns;
        count = std::min(runColumns - column % runColumns, end - column);
        float* target = packed + column - panel * width;
        for (Index pixel = pixels.begin; pixel < pixels.end;) {
            const Index line = pixel / g.outWidth;
            const Index y = line % g.outHeight * g.window.strideY + firstTap / g.window.width * g.window.dilationY -
                            g.window.padTop;
            const Index lineStart = (line / g.outHeight * g.height + y) * g.width * g.channels;
            const Index lineSize = y >= 0 && y < g.height ? g.width * g.channels : 0;
            for (; pixel < std::min(pixels.end, (line + 1) * g.outWidth); ++pixel, target += width) {
                const Index start =
                    ((pixel - line * g.outWidth) * g.window.strideX - g.window.padLeft) * g.channels + inLine;
                const Index last = std::min(count, lineSize - start);
                for (Index i = std::max<Index>(-start, 0); i < last; ++i) target[i] = x[lineStart + start + i];
            }
        }
    }
}

/// Adds one chunk's products, for a block of filters and some panels.
void addChunk(const Problem& problem, const Bound& bound, Share pixels, Share filters, Share panels, float* scratch,
              const Finish& finish) {
    const Simd& vectors = simd();
    const Index depth = pixels.end - pixels.begin;
    float* inputs = scratch + chunkPixels * blockFilters;
    packGradients(problem.g, bound.inputs[0].floats(), pixels, filters, scratch);
    std::array<const float*, tileRows> rows{};
    std::array<Index, tileRows> offsets{};
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
        packInputs(problem, bound.inputs[1].floats(), pixels, panel, inputs);
        const Index column = panel * vectors.tileColumns;
        for (Index filter = filters.begin; filter < filters.end; filter += tileRows) {
            for (Index i = 0; i < tileRows; ++i) {
                rows[i] = scratch + (filter - filters.begin) * depth + i;
                offsets[i] = (filter + i) * problem.columns;
            }
            vectors.multiplyTile(
                {rows.data(), 1, depth, tileRows, inputs, offsets.data(), std::min(tileRows, filters.end - filter),
                 column, std::min(vectors.tileColumns, problem.columns - column)},
                finish);
        }
    }
}

void sumProducts(const Problem& problem, const Bound& bound, Share pixels, Share panels, float* scratch, float* sums) {
    for (Index filter = 0; filter < problem.g.filters; filter += blockFilters) {
        const Share filters{filter, std::min(filter + blockFilters, problem.g.filters)};
        for (Index pixel = pixels.begin; pixel < pixels.end; pixel += chunkPixels) {
            const Finish finish{.addend = pixel == pixels.begin ? nullptr : sums, .output = sums};
            addChunk(problem, bound, {pixel, std::min(pixel + chunkPixels, pixels.end)}, filters, panels, scratch,
                     finish);
        }
    }
}

}  // namespace

Candidate ownWeightGradient(const Step& step) {
    const Problem problem(step);
    return {.name = tileKernelName(),
            .workspaceBytes =
                (problem.scratchFloats + (problem.sharesPixels ? problem.size : 0)) * threadCount() * floatBytes};
}

Task bindWeightGradient(const Bound& bound) {
    const Task head = [bound, problem = Problem(*bound.step)] {
        auto* workspace = reinterpret_cast<float*>(bound.workspace);
        float* parts = workspace + problem.scratchFloats * threadCount();
        const Index pixels = problem.g.outPixels();
#pragma omp parallel
        {
            float* scratch = workspace + problem.scratchFloats * omp_get_thread_num();
            if (problem.sharesPixels) {
                sumProducts(problem, bound, shareOf(pixels), {0, problem.panels}, scratch,
                            parts + problem.size * omp_get_thread_num());
#pragma omp barrier
                sumParts(parts, omp_get_num_threads(), problem.size, shareOf(problem.g.filters), problem.columns,
                         {.output = bound.outputs[0].floats()});
            } else {
                sumProducts(problem, bound, {0, pixels}, shareOf(problem.panels), scratch, bound.outputs[0].floats());
            }
        }
    };
    return withSeparateTail(head, bound);
}

}  // namespace tensordyno::cpu
