// A convolution's weight gradient as a matrix product: rows are filters, columns are taps x channels, and the depth
// runs over the output's pixels, a chunk at a time.
#include <omp.h>

#include <cstring>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostChunkPixels = 256;
constexpr Index mostBlockFilters = 64 * tileRows;
constexpr Index largestPartBytes = 1 << 20;

/// Where a window is a single pixel, all the images are one line.
Geometry withLongestLines(Geometry g) {
    if (g.window == Window{}) g = {1, 1, g.pixels(), g.channels, 1, g.pixels(), g.filters, {}};
    return g;
}

struct Problem {
    explicit Problem(const Step& step)
        : g(withLongestLines(flatGeometry(step))),
          columns(g.window.taps() * g.groupChannels()),
          size(g.filters * columns),
          panels(divideUp(columns, simd().tileColumns)),
          blockFilters(roundUp(divideUp(g.groupFilters(), divideUp(g.groupFilters(), mostBlockFilters)), tileRows)),
          scratchFloats(std::min(mostChunkPixels, g.outPixels()) * blockFilters),
          sharesPixels(size * floatBytes <= largestPartBytes && g.outPixels() >= mostChunkPixels * threadCount()) {}

    Geometry g;
    Index columns;
    Index size;
    Index panels;  ///< of each group
    Index blockFilters;
    Index scratchFloats;

    /// Small filters are summed by all threads, each over its own pixels. Large ones are divided among the threads.
    bool sharesPixels;
};

/// Some of a panel's columns, which are neighbours in x too.
struct ColumnRun {
    Index down = 0;   ///< lines below the window's top
    Index start = 0;  ///< floats beyond its left edge
    Index count = 0;
};

/// For the output's pixels `outXs` of one line, whose source is `line`, or null in the padding.
void packRun(const Geometry& g, const float* line, const ColumnRun& run, Share outXs, float* target, Index width) {
    const Index step = g.window.strideX * g.channels;
    const Index size = line == nullptr ? 0 : g.width * g.channels;
    for (Index outX = outXs.begin, done = 0; outX < outXs.end; outX += done, target += done * width) {
        const Index start = outX * step - g.window.padLeft * g.channels + run.start;
        if (start >= 0 && start + run.count <= size) {
            done = std::min(outXs.end - outX, (size - start - run.count) / step + 1);
            simd().copyRows({line + start, done, run.count, step}, target, width);
            continue;
        }
        done = 1;
        simd().fill(0, target, run.count);
        const Index first = std::max<Index>(-start, 0);
        const Index end = std::min(run.count, size - start);
        if (first < end) std::copy_n(line + start + first, end - first, target + first);
    }
}

/// Packs what a panel's columns read of x, for a chunk of the output's pixels. Its spare columns are never stored.
void packInputs(const Geometry& g, const float* x, Share pixels, Share columns, float* panel) {
    const Window& w = g.window;
    const Index width = simd().panelWidth(columns.end - columns.begin);
    const Index tapsInRun = w.dilationX == 1 && w.groups == 1 ? w.width : 1;
    const Index runColumns = tapsInRun * g.groupChannels();
    for (Index column = columns.begin; column < columns.end;) {
        const Index tap = column / runColumns * tapsInRun;
        const ColumnRun run{tap / w.width * w.dilationY, tap % w.width * w.dilationX * g.channels + column % runColumns,
                            std::min(runColumns - column % runColumns, columns.end - column)};
        for (Index pixel = pixels.begin; pixel < pixels.end;) {
            const Index line = pixel / g.outWidth;
            const Index y = line % g.outHeight * w.strideY + run.down - w.padTop;
            const Index start = (line / g.outHeight * g.height + y) * g.width * g.channels;
            const Index end = std::min(pixels.end, (line + 1) * g.outWidth);
            packRun(g, y >= 0 && y < g.height ? x + start : nullptr, run,
                    {pixel - line * g.outWidth, end - line * g.outWidth},
                    panel + (pixel - pixels.begin) * width + column - columns.begin, width);
            pixel = end;
        }
        column += run.count;
    }
}

/// Into [tile][pixel][tileRows], so that a tile's filters stay in the first-level cache while it crosses the panels.
void packGradients(const Area& dy, float* packed) {
    constexpr Index pixelsAtOnce = 8;  // whole cache lines for each tile
    const Index whole = dy.columns / tileRows * tileRows;
    for (Index first = 0; first < dy.rows; first += pixelsAtOnce) {
        const Index end = std::min(first + pixelsAtOnce, dy.rows);
        const auto copy = [&](Index filter, Index count) {
            for (Index pixel = first; pixel < end; ++pixel)
                std::memcpy(packed + filter * dy.rows + pixel * tileRows, dy.first + pixel * dy.stride + filter,
                            count * floatBytes);
        };
        for (Index filter = 0; filter < whole; filter += tileRows) copy(filter, tileRows);
        if (whole < dy.columns) copy(whole, dy.columns - whole);
    }
}

/// One thread's sum over some pixels, for some panels.
class Summer {
public:
    Summer(const Problem& problem, const Bound& bound, float* sums)
        : problem_(problem),
          g_(problem.g),
          dy_(bound.inputs[0].floats()),
          input_(bound.inputs[1].floats()),
          gradients_(reinterpret_cast<float*>(bound.workspace) + problem.scratchFloats * omp_get_thread_num()),
          sums_(sums) {
        if (problem.columns % simd().lanes != 0) inputs_.fill(0);  // leftovers could be slow subnormal numbers
    }

    /// The panels are counted through all groups.
    void sum(Share pixels, Share panels) {
        for (Index group = panels.begin / problem_.panels; group * problem_.panels < panels.end; ++group) {
            const Index first = group * problem_.panels;
            const Share columns{std::max<Index>(panels.begin - first, 0) * width_,
                                std::min((panels.end - first) * width_, problem_.columns)};
            x_ = input_ + group * g_.groupChannels();
            if (columns.begin < columns.end)
                sumGroup(pixels, {group * g_.groupFilters(), (group + 1) * g_.groupFilters()}, columns);
        }
    }

private:
    void sumGroup(Share pixels, Share own, Share columns) {
        for (Index filter = own.begin; filter < own.end; filter += problem_.blockFilters) {
            const Share filters{filter, std::min(filter + problem_.blockFilters, own.end)};
            forEachPiece(pixels, mostChunkPixels, [&](Share chunk) {
                addChunk(chunk, filters, columns, finishOfPart({.output = sums_}, chunk.begin == pixels.begin, true));
            });
        }
    }

    void addChunk(Share pixels, Share filters, Share columns, const Finish& finish) {
        const Index depth = pixels.end - pixels.begin;
        packGradients({dy_ + pixels.begin * g_.filters + filters.begin, depth, filters.size(), g_.filters}, gradients_);
        fetchNextChunk(pixels, filters, columns);
        const Index atOnce = chunkColumnsOf(depth);
        for (Index first = columns.begin; first < columns.end; first += atOnce) {
            const Share packed{first, std::min(first + atOnce, columns.end)};
            for (Index column = first; column < packed.end; column += width_) {
                packInputs(g_, x_, pixels, {column, std::min(column + width_, packed.end)},
                           inputs_.data() + (column - first) * depth);
            }
            for (Index filter = filters.begin; filter < filters.end; filter += tileRows)
                multiplyRow(filters, filter, packed, depth, finish);
        }
    }

    void multiplyRow(Share filters, Index filter, Share columns, Index depth, const Finish& finish) {
        const float* own = gradients_ + (filter - filters.begin) * depth;
        const Index rowCount = std::min(tileRows, filters.end - filter);
        std::array<const float*, tileRows> rows{};
        std::array<Index, tileRows> offsets{};
        for (Index i = 0; i < tileRows; ++i) {
            rows[i] = own + std::min(i, rowCount - 1);
            offsets[i] = (filter + i) * problem_.columns;
        }
        lookahead_.addOutputs(finish, offsets.data(), columns.begin + tileRows * problem_.columns, columns.size());
        simd().multiplyTile({rows.data(), 1, depth, tileRows, inputs_.data(), offsets.data(), rowCount, columns.begin,
                             columns.size(), lookahead_.take()},
                            finish);
    }

    void fetchNextChunk(Share pixels, Share filters, Share columns) {
        const Index depth = std::min(pixels.end - pixels.begin, g_.outPixels() - pixels.end);
        const Index tiles =
            divideUp(filters.end - filters.begin, tileRows) * divideUp(columns.size(), chunkColumnsOf(pixels.size()));
        const auto fetch = [&](const float* first, Index rows, Share wanted, Index stride, std::size_t lane) {
            const Index count = wanted.end - wanted.begin;
            lookahead_.spread(count == stride ? Area{first, std::min<Index>(rows, 1), rows * stride}
                                              : Area{first + wanted.begin, rows, count, stride},
                              tiles, lane);
        };
        fetch(dy_ + pixels.end * g_.filters, depth, filters, g_.filters, 0);
        const Index line = pixels.end / g_.outWidth;
        const Index y = std::min(line % g_.outHeight * g_.window.strideY + g_.window.padBottom, g_.height - 1);
        const Index pixel = (line / g_.outHeight * g_.height + y) * g_.width + pixels.end % g_.outWidth;
        fetch(x_ + pixel * g_.channels, depth * g_.window.strideX * g_.window.strideY,
              g_.window.taps() == 1 ? columns : Share{0, g_.groupChannels()}, g_.channels, 1);
    }

    const Problem& problem_;
    const Geometry& g_;
    const float* dy_;
    const float* input_;
    const float* x_ = nullptr;  // the group's part of it
    float* gradients_;
    float* sums_;
    Index width_ = simd().tileColumns;
    Lookahead lookahead_;
    alignas(64) std::array<float, chunkFloats> inputs_;  // [panel][pixel][width]
};

}  // namespace

Candidate ownWeightGradient(const Step& step) {
    const Problem problem(step);
    return {.name = tileKernelName(),
            .workspaceBytes =
                (problem.scratchFloats + (problem.sharesPixels ? problem.size : 0)) * threadCount() * floatBytes};
}

Task bindWeightGradient(const Bound& bound) {
    const Task mainOp = [bound, problem = Problem(*bound.step)] {
        const Index pixels = problem.g.outPixels();
        const Index panels = problem.g.window.groups * problem.panels;
#pragma omp parallel
        if (problem.sharesPixels) {
            float* parts = reinterpret_cast<float*>(bound.workspace) + problem.scratchFloats * threadCount();
            Summer(problem, bound, parts + problem.size * omp_get_thread_num()).sum(shareOf(pixels), {0, panels});
#pragma omp barrier
            sumParts(parts, omp_get_num_threads(), problem.size, shareOf(problem.g.filters), problem.columns,
                     {.output = bound.outputs[0].floats()});
        } else {
            Summer(problem, bound, bound.outputs[0].floats()).sum({0, pixels}, shareOf(panels));
        }
    };
    return withSeparateEpilogue(mainOp, bound);
}

}  // namespace tensordyno::cpu
