// Convolution and its data gradient, without copying the image: each tile reads its pixels through pointers, and the
// filters from panels. Trained filters are packed a chunk of panels at a time, just before its tiles.
#include <fmt/format.h>
#include <omp.h>

#include <numeric>
#include <tuple>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/lookahead.h"
#include "engine/backends/cpu/stretches.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostBlockTiles = 64;
constexpr Index mostBlockRows = mostBlockTiles * tileRows;
constexpr Index rowsAhead = tileRows;  // whose pixels and outputs are being fetched

// With more arithmetic than this, fetching rows ahead costs more than it saves.
constexpr Index mostMacsPerFetchedByte = 28;

struct Problem {
    Problem(const Step& step, const ImplicitGemm& gemm)
        : stretches(step, gemm),
          isPacked(hasConstantFilters(step)),
          waitsForRows(step.macs < mostMacsPerFetchedByte * step.bytes()),
          tiles(divideUp(gemm.rows(), tileRows)),
          panels(divideUp(gemm.targetChannels, simd().tileColumns)),
          chunkColumns(chunkColumnsOf(std::ranges::max(stretches.all(), {}, &Stretch::depth).depth())),
          zeros(gemm.groups * gemm.sourceChannels + mostStretchDepth) {
        // Blocks are larger where each must pack the filters anew.
        const bool packsOften =
            !isPacked && (gemm.groups > 1 || gemm.targetChannels > chunkColumns || stretches.all().size() > 1);
        const Index mostTiles = packsOften ? mostBlockTiles : mostBlockTiles / 2;
        const Index threads = threadCount();
        blocks = divideUp(tiles, mostTiles);
        // Threads take whole blocks if those stay worthwhile, and else equal numbers of panels.
        const bool sharesRows = 2 * tiles >= roundUp(blocks, threads) * mostTiles;
        blocks =
            std::min(tiles, roundUp(blocks, sharesRows ? threads : threads / std::gcd(threads, gemm.groups * panels)));
    }

    Share rowsOf(Index block) const {
        return {tiles * block / blocks * tileRows,
                std::min(tiles * (block + 1) / blocks * tileRows, stretches.gemm().rows())};
    }

    /// Of a thread, for the lines of taps that reach over the source's edge.
    Index edgeFloats() const {
        return stretches.tapsPerSegment() > 1 ? divideUp(tiles, blocks) * tileRows * mostStretchDepth : 0;
    }

    Stretches stretches;
    bool isPacked, waitsForRows;
    Index tiles, panels, blocks = 0;  // each group has so many panels
    Index chunkColumns;
    std::vector<float> zeros;  // for the pixels of the padding
};

/// One thread's evaluator of an implicit GEMM. It lives on the stack, which stays in the cache from step to step.
class Multiplier {
public:
    Multiplier(const Problem& problem, const Bound& bound, const Finish& finish, Simd::Multiply multiply)
        : problem_(problem),
          gemm_(problem.stretches.gemm()),
          bound_(bound),
          edges_(reinterpret_cast<float*>(bound.workspace) + problem.edgeFloats() * omp_get_thread_num()),
          finish_(finish),
          multiplyTile_(multiply) {}

    void multiplyShare() {
        const Share share = shareOf(problem_.blocks * gemm_.groups * problem_.panels);
        for (Index item = share.begin; item < share.end;) {
            const Index first = item % problem_.panels;
            const Index count = std::min(problem_.panels - first, share.end - item);
            const Index group = item / problem_.panels % gemm_.groups;
            if (group == 0 || item == share.begin) locateRows(problem_.rowsOf(item / problem_.panels / gemm_.groups));
            enterGroup(group);
            multiplyBlock({first * width_, std::min((first + count) * width_, gemm_.targetChannels)});
            item += count;
        }
    }

private:
    /// Where a row's first tap lies in the source.
    struct Corner {
        Index offset, line, place;
    };

    void enterGroup(Index group) {
        const Stretches& stretches = problem_.stretches;
        firstChannel_ = group * gemm_.sourceChannels;
        filters_ = bound_.inputs[filterSlot].floats() +
                   group * (problem_.isPacked ? stretches.packedFloats() : stretches.filterFloats());
        firstColumn_ = group * gemm_.targetChannels;
    }

    void multiplyBlock(Share columns) {
        const std::vector<Stretch>& stretches = problem_.stretches.all();
        const Index size = roundUp(divideUp(columns.size(), divideUp(columns.size(), problem_.chunkColumns)), width_);
        const auto chunkFrom = [&](Index first) { return Share{first, std::min(first + size, columns.end)}; };
        for (Index first = columns.begin; first < columns.end; first += size) {
            for (const Stretch& stretch : stretches) {
                const bool isLast = &stretch == &stretches.back();
                if (!isLast) {
                    fetchFilters(*(&stretch + 1), chunkFrom(first));
                } else if (stretches.size() > 1 || size < columns.size()) {
                    fetchFilters(stretches.front(),
                                 chunkFrom(first + size < columns.end ? first + size : columns.begin));
                }
                if (std::exchange(located_, &stretch) != &stretch) locateSegments(stretch);
                multiplyChunk(stretch, chunkFrom(first), finishOfPart(finish_, &stretch == stretches.data(), isLast));
            }
        }
    }

    /// Packed filters are read in order, which the processor notices by itself.
    void fetchFilters(const Stretch& stretch, Share columns) {
        if (!problem_.isPacked)
            lookahead_.spread(problem_.stretches.firstArea(filters_, stretch, columns), paddedRows_ / tileRows);
    }

    const float* panelsOf(const Stretch& stretch, Share columns) {
        if (problem_.isPacked) return filters_ + problem_.stretches.packedOffset(stretch, columns.begin);
        const std::tuple wanted(firstColumn_ + columns.begin, columns.end, &stretch);
        if (std::exchange(inChunk_, wanted) == wanted) return chunk_.data();
        for (Index column = columns.begin; column < columns.end; column += width_)
            problem_.stretches.pack(filters_, stretch, column, &chunk_[(column - columns.begin) * stretch.depth()]);
        return chunk_.data();
    }

    void multiplyChunk(const Stretch& stretch, Share columns, const Finish& finish) {
        Tile tile{.segments = stretch.segments,
                  .segmentDepth = stretch.segmentDepth,
                  .panels = panelsOf(stretch, columns),
                  .column = firstColumn_ + columns.begin,
                  .columnCount = columns.size(),
                  .rowStart = firstChannel_};
        for (Index row = 0; row < rows_; row += tileRows) {
            // Levels are so few bytes that listing them costs more than it saves.
            if (problem_.waitsForRows && finish_.rescaling == nullptr && row + rowsAhead < rows_)
                fetchRows(tile, row + rowsAhead, finish);
            tile.rows = pointers_.data() + row * tile.segments;
            tile.outputOffsets = &offsets_[row];
            tile.rowCount = std::min(tileRows, rows_ - row);
            tile.wanted = lookahead_.take();
            multiplyTile_(tile, finish);
        }
    }

    /// Only the pixels of the last segment: the others' have mostly been read for earlier rows.
    void fetchRows(const Tile& tile, Index row, const Finish& finish) {
        const Index end = (row + tileRows) * tile.segments;
        for (Index i = std::max<Index>(end - tileRows, 0); i < end; ++i)
            lookahead_.add(pointers_[i] + firstChannel_, tile.segmentDepth);
        lookahead_.addOutputs(finish, &offsets_[row], tile.column, tile.columnCount);
    }

    void locateRows(Share rows) {
        const auto& [images, y, x, sourceChannels, targetChannels, groups] = gemm_;
        rows_ = rows.size();
        located_ = nullptr;
        paddedRows_ = roundUp(rows_, tileRows);
        Index image = rows.begin / (y.rows * x.rows);
        Index i = rows.begin / x.rows % y.rows;
        Index j = rows.begin % x.rows;
        for (Index row = 0; row < paddedRows_; ++row) {
            const Index line = y.sourceStart + i * y.sourceStep;
            const Index place = x.sourceStart + j * x.sourceStep;
            corners_[row] = {((image * y.sourceSize + line) * x.sourceSize + place) * groups * sourceChannels, line,
                             place};
            offsets_[row] = ((image * y.targetSize + y.first + i * y.step) * x.targetSize + x.first + j * x.step) *
                            groups * targetChannels;
            if (row + 1 >= rows_ || ++j < x.rows) continue;  // spare rows repeat the last
            j = 0;
            if (++i < y.rows) continue;
            i = 0;
            ++image;
        }
    }

    void locateSegments(const Stretch& stretch) {
        const auto& [images, y, x, channels, targetChannels, groups] = gemm_;
        const Index taps = problem_.stretches.tapsPerSegment();
        float* edge = edges_;
        for (Index segment = 0; segment < stretch.segments; ++segment) {
            const Index down = (stretch.firstSegment + segment) * taps / x.taps * y.tapStep;
            const Index across = (stretch.firstSegment + segment) * taps % x.taps * x.tapStep;
            const Index shift = (down * x.sourceSize + across) * groups * channels + stretch.start;
            const float** pointer = pointers_.data() + segment * tileRows;
            for (Index row = 0; row < paddedRows_; row += tileRows, pointer += stretch.segments * tileRows) {
                for (Index i = 0; i < tileRows; ++i) {
                    const auto [offset, line, place] = corners_[row + i];
                    const Index first = std::max<Index>(-place - across, 0);
                    const Index end = std::min(x.sourceSize - place - across, taps);
                    if (line + down < 0 || line + down >= y.sourceSize || first >= end) {
                        pointer[i] = problem_.zeros.data();
                    } else if (end - first == taps) {
                        pointer[i] = source_ + (offset + shift);
                    } else {
                        std::fill_n(edge, taps * channels, 0.0F);
                        std::copy_n(source_ + (offset + shift + first * channels), (end - first) * channels,
                                    edge + first * channels);
                        pointer[i] = std::exchange(edge, edge + taps * channels);
                    }
                }
            }
        }
    }

    const Problem& problem_;
    const ImplicitGemm& gemm_;
    const Bound& bound_;
    float* edges_;
    Finish finish_;
    Simd::Multiply multiplyTile_;
    Index width_ = simd().tileColumns;
    Lookahead lookahead_;

    const float* source_ = bound_.inputs[0].floats();

    const float* filters_ = nullptr;  // of the group
    Index firstChannel_ = 0;
    Index firstColumn_ = 0;

    Index rows_ = 0;  // of the block
    Index paddedRows_ = 0;
    std::array<Corner, mostBlockRows> corners_;
    std::array<Index, mostBlockRows> offsets_;
    std::array<const float*, mostBlockRows * mostStretchSegments> pointers_;  // [tile][segment][row]
    const Stretch* located_ = nullptr;                                        // whose pointers those are

    std::tuple<Index, Index, const Stretch*> inChunk_{};  // its first column among all groups', and its end
    alignas(64) std::array<float, chunkFloats> chunk_;
};

std::vector<Problem> problemsOf(const Step& step) {
    std::vector<Problem> problems;
    for (const ImplicitGemm& gemm : implicitGemmsOf(*step.mainOp, flatGeometry(step)))
        problems.emplace_back(step, gemm);
    return problems;
}

}  // namespace

Geometry flatGeometry(const Step& step) { return step.geometry().flattened(step.geometry().channels); }

std::string tileKernelName() { return fmt::format("tiles of {}x{}, {}", tileRows, simd().tileColumns, simd().name); }

Candidate ownContraction(const Step& step) {
    Candidate candidate{.name = tileKernelName()};
    for (const Problem& problem : problemsOf(step)) {
        if (problem.isPacked)
            candidate.packedBytes = step.attributes.window.groups * problem.stretches.packedFloats() * floatBytes;
        candidate.workspaceBytes =
            std::max(candidate.workspaceBytes, problem.edgeFloats() * threadCount() * floatBytes);
    }
    return candidate;
}

void packOwnFilters(const Step& step, const float* filters, float* packed) {
    const Problem problem = problemsOf(step).front();
    const Stretches& stretches = problem.stretches;
#pragma omp parallel for
    for (Index panel = 0; panel < step.attributes.window.groups * problem.panels; ++panel) {
        const Index group = panel / problem.panels;
        const Index column = panel % problem.panels * simd().tileColumns;
        for (const Stretch& stretch : stretches.all()) {
            stretches.pack(filters + group * stretches.filterFloats(), stretch, column,
                           packed + group * stretches.packedFloats() + stretches.packedOffset(stretch, column));
        }
    }
}

bool takesDepthWhole(const Step& step) { return problemsOf(step).front().stretches.all().size() == 1; }

Task bindTiles(const Bound& bound, const Finish& finish, Simd::Multiply multiply) {
    return [=, problems = problemsOf(*bound.step)] {
        for (const Problem& problem : problems) {
#pragma omp parallel
            Multiplier(problem, bound, finish, multiply).multiplyShare();
        }
    };
}

Task bindContraction(const Bound& bound) {
    return withEpilogue(bound, [&](const Finish& finish) { return bindTiles(bound, finish, simd().multiplyTile); });
}

}  // namespace tensordyno::cpu
