// Convolution and its data gradient, without copying the image: each tile reads its pixels through pointers, and the
// filters from panels of tileColumns columns.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/tail.h"
#include "engine/compile/sweep.h"

namespace tensordyno::cpu {
namespace {

constexpr Index blockBytes = 128 << 10;  // of pixels, which stay in the second-level cache while the panels pass
constexpr Index mostTilesPerBlock = 32;
constexpr Index repackBytes = 8 << 20;  // trained filters are packed this much at a time

Index panelsOf(const Sweep& sweep) { return divideUp(sweep.targetChannels, simd().tileColumns); }
Index panelFloats(const Sweep& sweep) { return sweep.taps() * sweep.sourceChannels * simd().tileColumns; }

Index panelsAtOnce(const Sweep& sweep) {
    const Index fitting = repackBytes / floatBytes / std::max<Index>(panelFloats(sweep), 1);
    return std::min(std::max<Index>(fitting, threadCount()), panelsOf(sweep));
}

bool isPrepacked(const Step& step) { return step.head == Op::conv && step.inputs[filterSlot].constant; }

void packPanel(const Step& step, const Sweep& sweep, const float* filters, Index panel, float* packed) {
    const Geometry g = flatGeometry(step);
    const Index width = simd().tileColumns;
    const Index columns = std::min(width, sweep.targetChannels - panel * width);
    const Index filterStep = g.window.taps() * g.channels;
    const Index depthStep = step.head == Op::conv ? 1 : filterStep;
    const Index columnStep = step.head == Op::conv ? filterStep : 1;
    for (Index tap = 0; tap < sweep.taps(); ++tap) {
        const Index r = sweep.y.firstTap + tap / sweep.x.taps * sweep.y.step;
        const Index s = sweep.x.firstTap + tap % sweep.x.taps * sweep.x.step;
        const float* source = filters + (r * g.window.width + s) * g.channels + panel * width * columnStep;
        for (Index k = 0; k < sweep.sourceChannels; ++k, packed += width) {
            for (Index column = 0; column < columns; ++column)
                packed[column] = source[k * depthStep + column * columnStep];
            std::fill(packed + columns, packed + width, 0.0F);
        }
    }
}

/// One thread's evaluator of a sweep.
class Multiplier {
public:
    Multiplier(const Sweep& sweep, const float* source, const Finish& finish)
        : sweep_(sweep),
          source_(source),
          finish_(finish),
          zeros_(sweep.sourceChannels),
          offsets_(mostTilesPerBlock * tileRows),
          rows_(offsets_.size() * sweep.taps()) {
        const Index tiles = divideUp(sweep.rows(), tileRows);
        const Index fitting =
            blockBytes / (tileRows * floatBytes * sweep.sourceChannels * std::max<Index>(sweep.y.taps / 2 + 1, 1));
        blocks_ = divideUp(tiles, std::clamp<Index>(fitting, 8, mostTilesPerBlock));
        blockRows_ = divideUp(tiles, blocks_) * tileRows;
        blocks_ = divideUp(sweep.rows(), blockRows_);
    }

    /// Does this thread's share of the work on some panels.
    void multiply(const float* packed, Index firstPanel, Index panels) {
        const Simd& vectors = simd();
        const Index stride = panelFloats(sweep_);
        const Share share = shareOf(blocks_ * panels);
        for (Index item = share.begin; item < share.end; ++item) {
            const Index firstRow = item / panels * blockRows_;
            const Index rows = std::min(blockRows_, sweep_.rows() - firstRow);
            if (item == share.begin || item % panels == 0) locate(firstRow, rows);
            const Index column = (firstPanel + item % panels) * vectors.tileColumns;
            Tile tile{.segments = sweep_.taps(),
                      .segmentDepth = sweep_.sourceChannels,
                      .panel = packed + item % panels * stride,
                      .column = column,
                      .columnCount = std::min(vectors.tileColumns, sweep_.targetChannels - column)};
            for (Index row = 0; row < rows; row += tileRows) {
                tile.rows = rows_.data() + row * tile.segments;
                tile.outputOffsets = offsets_.data() + row;
                tile.rowCount = std::min(tileRows, rows - row);
                vectors.multiplyTile(tile, finish_);
            }
        }
    }

private:
    void locate(Index firstRow, Index rows) {
        const auto& [images, y, x, sourceChannels, targetChannels] = sweep_;
        std::fill_n(rows_.begin(), roundUp(rows, tileRows) * sweep_.taps(), zeros_.data());
        Index image = firstRow / (y.rows * x.rows);
        Index i = firstRow / x.rows % y.rows;
        Index j = firstRow % x.rows;
        for (Index row = 0; row < rows; ++row) {
            offsets_[row] =
                ((image * y.targetSize + y.first + i * y.step) * x.targetSize + x.first + j * x.step) * targetChannels;
            const float** pointer = rows_.data() + row / tileRows * tileRows * sweep_.taps() + row % tileRows;
            for (Index r = 0; r < y.taps; ++r) {
                const Index line = y.sourceStart + i * y.sourceStep + r * y.tapStep;
                for (Index s = 0; s < x.taps; ++s, pointer += tileRows) {
                    const Index place = x.sourceStart + j * x.sourceStep + s * x.tapStep;
                    if (line < 0 || line >= y.sourceSize || place < 0 || place >= x.sourceSize) continue;
                    *pointer = source_ + ((image * y.sourceSize + line) * x.sourceSize + place) * sourceChannels;
                }
            }
            if (++j < x.rows) continue;
            j = 0;
            if (++i < y.rows) continue;
            i = 0;
            ++image;
        }
    }

    Sweep sweep_;
    const float* source_;
    Finish finish_;
    std::vector<float> zeros_;
    std::vector<Index> offsets_;
    std::vector<const float*> rows_;  // [tile][tap][row]
    Index blocks_ = 0;
    Index blockRows_ = 0;
};

Task bindSweep(const Bound& bound, const Sweep& sweep, const Finish& finish) {
    return
        [=, multipliers = std::vector(threadCount(), Multiplier(sweep, bound.inputs[0].floats(), finish))]() mutable {
            const float* filters = bound.inputs[filterSlot].floats();
            auto* repacked = reinterpret_cast<float*>(bound.workspace);
            const bool repacks = !isPrepacked(*bound.step);
            const Index atOnce = repacks ? panelsAtOnce(sweep) : panelsOf(sweep);
#pragma omp parallel
            for (Index first = 0; first < panelsOf(sweep); first += atOnce) {
                const Index panels = std::min(atOnce, panelsOf(sweep) - first);
                if (repacks) {
#pragma omp barrier
#pragma omp for
                    for (Index panel = 0; panel < panels; ++panel)
                        packPanel(*bound.step, sweep, filters, first + panel, repacked + panel * panelFloats(sweep));
                }
                multipliers[omp_get_thread_num()].multiply(repacks ? repacked : filters, first, panels);
            }
        };
}

}  // namespace

Geometry flatGeometry(const Step& step) { return step.geometry().flattened(step.geometry().channels); }

std::string tileKernelName() { return fmt::format("tiles of {}x{}, {}", tileRows, simd().tileColumns, simd().name); }

Candidate ownContraction(const Step& step) {
    Candidate candidate{.name = tileKernelName()};
    for (const Sweep& sweep : sweepsOf(*step.head, flatGeometry(step))) {
        if (isPrepacked(step)) {
            candidate.packedBytes = panelsOf(sweep) * panelFloats(sweep) * floatBytes;
        } else {
            candidate.workspaceBytes =
                std::max(candidate.workspaceBytes, panelsAtOnce(sweep) * panelFloats(sweep) * floatBytes);
        }
    }
    return candidate;
}

std::vector<std::byte> packOwnFilters(const Step& step, const float* filters) {
    const Sweep sweep = sweepsOf(*step.head, flatGeometry(step)).front();
    std::vector<std::byte> packed(ownContraction(step).packedBytes);
#pragma omp parallel for
    for (Index panel = 0; panel < panelsOf(sweep); ++panel) {
        packPanel(step, sweep, filters, panel, reinterpret_cast<float*>(packed.data()) + panel * panelFloats(sweep));
    }
    return packed;
}

Task bindContraction(const Bound& bound) {
    return withTail(bound, [&](const Finish& finish) -> Task {
        std::vector<Task> tasks;
        for (const Sweep& sweep : sweepsOf(*bound.step->head, flatGeometry(*bound.step)))
            tasks.push_back(bindSweep(bound, sweep, finish));
        return inSequence(std::move(tasks));
    });
}

}  // namespace tensordyno::cpu
