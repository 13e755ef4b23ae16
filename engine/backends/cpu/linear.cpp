// Linear layers on packed weights. A lone row meets them as they stream from memory; for more rows, a strip of them is
// expanded once into the cache.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/language.h"
#include "engine/backends/cpu/simd_weights.h"
#include "engine/compile/packed_weights.h"

namespace tensordyno::cpu {
namespace {

// Of a strip at once, so that it fills a fraction of the second-level cache.
constexpr Index byteGroups = 64;
constexpr Index floatGroups = 16;

bool readsBlocks(const Step& step) { return step.inputs[0].layout.type == DataType::int8Blocks; }

Index stripFloats(const Step& step) {
    if (rowsOf(step.epilogue.shape) == 1) return 0;
    return simd().tileColumns * (readsBlocks(step) ? byteGroups * vectorsPerExpandedGroup : floatGroups * groupLength);
}

/// The output's rows, sorted by their experts. A plain layer has one.
class Routing {
public:
    struct Batch {
        Index expert = 0;
        std::span<const Index> rows;
    };

    explicit Routing(const Bound& bound) : rows_(rowsOf(bound.step->epilogue.shape)) {
        if (bound.step->mainInputs > 2) choices_ = bound.inputs[2];
        lastExpert_ = choices_ ? bound.step->inputs[filterSlot].layout.shape[0] - 1 : 0;
        std::iota(rows_.begin(), rows_.end(), 0);
        batches_.resize(lastExpert_ + 1);
    }

    std::span<const Batch> sort() {
        if (choices_) std::ranges::sort(rows_, {}, [&](Index row) { return std::pair(expertOf(row), row); });
        std::size_t count = 0;
        for (auto first = rows_.begin(), end = first; first != rows_.end(); first = end) {
            end = std::find_if(first, rows_.end(), [&](Index row) { return expertOf(row) != expertOf(*first); });
            batches_[count++] = {expertOf(*first), {first, end}};
        }
        return std::span(batches_).first(count);
    }

private:
    Index expertOf(Index row) const {
        return choices_ ? std::clamp<Index>(choices_->numberAt(row), 0, lastExpert_) : 0;
    }

    std::optional<Tensor> choices_;
    Index lastExpert_ = 0;
    std::vector<Index> rows_;
    std::vector<Batch> batches_;
};

class Product {
public:
    Product(const Bound& bound, const Finish& finish)
        : weights_(bound.step->inputs[filterSlot].layout),
          packed_(weights_, lanes_),
          planes_(bound.inputs[filterSlot].data),
          x_(bound.inputs[0].data),
          xRowBytes_(bound.step->inputs[0].layout.rowBytes()),
          rowsPerX_(rowsOf(bound.step->epilogue.shape) / bound.step->inputs[0].layout.rows()),
          readsBlocks_(readsBlocks(*bound.step)),
          columns_(channelsOf(bound.step->epilogue.shape)),
          groups_(weights_.channels() / groupLength),
          finish_(finish) {}

    /// The columns are a strip's at most.
    void multiply(const Routing::Batch& batch, Share columns, float* strip) const {
        if (batch.rows.size() == 1) {
            for (Index column = columns.begin; column < columns.end; column += lanes_) multiplyRow(batch, column);
            return;
        }
        const Index atOnce = divideUp(groups_, divideUp(groups_, readsBlocks_ ? byteGroups : floatGroups));
        for (Index first = 0; first < groups_; first += atOnce) {
            const Share groups{first, std::min(first + atOnce, groups_)};
            expand(batch.expert, columns, groups, strip);
            const Finish finish = finishOfPart(finish_, first == 0, groups.end == groups_);
            for (std::size_t done = 0; done < batch.rows.size(); done += tileRows)
                multiplyTile(batch.rows.subspan(done), columns, groups, strip, finish);
        }
    }

private:
    WeightPanel panelAt(Index expert, Index column, Share groups) const {
        const auto in = [&](PackedWeights::Plane plane) {
            return planes_ + packed_.offsetOf(plane, (expert * columns_ + column) / lanes_);
        };
        return {weights_.type,
                format_,
                reinterpret_cast<const std::int32_t*>(in(PackedWeights::codes)),
                reinterpret_cast<const std::int32_t*>(in(PackedWeights::highs)),
                reinterpret_cast<const std::uint16_t*>(in(PackedWeights::entries)),
                reinterpret_cast<const std::int32_t*>(in(PackedWeights::words)),
                blockShift_,
                groups.begin,
                groups.end - groups.begin};
    }

    template <class T>
    const T* rowOfX(Index outputRow) const {
        return reinterpret_cast<const T*>(x_ + outputRow / rowsPerX_ * xRowBytes_);
    }

    void multiplyRow(const Routing::Batch& batch, Index column) const {
        const WeightPanel panel = panelAt(batch.expert, column, {0, groups_});
        std::array<float, mostTileColumns> sums;
        if (readsBlocks_) {
            loops_.multiplyBlocks(panel, rowOfX<Int8Block>(batch.rows[0]), sums.data());
        } else {
            loops_.multiplyFloats(panel, rowOfX<float>(batch.rows[0]), sums.data());
        }
        simd().finishRow(sums.data(), shifted(finish_, batch.rows[0] * columns_, column),
                         std::min(lanes_, columns_ - column));
    }

    void expand(Index expert, Share columns, Share groups, float* strip) const {
        const Index width = columns.end - columns.begin;
        for (Index i = 0; i < width; i += lanes_) {
            const WeightPanel panel = panelAt(expert, columns.begin + i, groups);
            if (readsBlocks_) {
                loops_.expandToBytes(panel, strip + i * panel.groups * vectorsPerExpandedGroup);
            } else {
                loops_.expandToFloats(panel, strip + i, simd().panelWidth(width));
            }
        }
    }

    /// Of the first rows.
    void multiplyTile(std::span<const Index> rows, Share columns, Share groups, const float* strip,
                      const Finish& finish) const {
        const Index rowCount = std::min<Index>(tileRows, std::ssize(rows));
        const Index count = groups.end - groups.begin;
        std::array<const float*, tileRows> floats{};
        std::array<const Int8Block*, tileRows> blocks{};
        std::array<Index, tileRows> offsets{};
        for (Index i = 0; i < tileRows; ++i) {
            const Index row = rows[std::min(i, rowCount - 1)];
            if (readsBlocks_) {
                blocks[i] = rowOfX<Int8Block>(row) + groups.begin;
            } else {
                floats[i] = rowOfX<float>(row) + groups.begin * groupLength;
            }
            offsets[i] = row * columns_;
        }
        if (!readsBlocks_) {
            simd().multiplyTile({floats.data(), 1, count * groupLength, 1, strip, offsets.data(), rowCount,
                                 columns.begin, columns.end - columns.begin},
                                finish);
            return;
        }
        for (Index column = columns.begin; column < columns.end; column += loops_.blockTileColumns) {
            loops_.multiplyBlockTile(
                {blocks.data(), strip + (column - columns.begin) * count * vectorsPerExpandedGroup, count, format_,
                 offsets.data(), rowCount, column, std::min(loops_.blockTileColumns, columns.end - column)},
                finish);
        }
    }

    const WeightLoops& loops_ = weightLoops();
    Index lanes_ = simd().lanes;
    Layout weights_;
    const BlockFormat* format_ = blockFormatOf(weights_.type);
    Index blockShift_ = infoOf(weights_.type).blockLength > groupLength ? 3 : 0;
    PackedWeights packed_;
    const std::byte* planes_;
    const std::byte* x_;
    Index xRowBytes_;
    Index rowsPerX_;
    bool readsBlocks_;
    Index columns_;
    Index groups_;
    Finish finish_;
};

/// Each item of work is a strip of one batch's columns, or a share of its rows if strips are too few for the threads.
void multiplyAll(const Product& product, std::span<const Routing::Batch> batches, Index columns, float* workspace,
                 Index floatsPerThread) {
    constexpr Index itemsPerThread = 8;
    constexpr Index fewestRows = 8 * tileRows;
    const Index rows = std::ssize(batches[0].rows);
    const Index width = batches.size() == 1 && rows == 1 ? simd().lanes : simd().tileColumns;
    const Index strips = divideUp(columns, width);
    const Index wanted = itemsPerThread * threadCount();
    const Index shares = batches.size() > 1 ? 1 : std::min(divideUp(wanted, strips), divideUp(rows, fewestRows));
    const Index items = std::ssize(batches) * strips * shares;
    const Index chunk = rows == 1 ? divideUp(items, wanted) : 1;  // a lone row's weights stream best from end to end
#pragma omp parallel for schedule(dynamic, chunk)
    for (Index item = 0; item < items; ++item) {
        Routing::Batch batch = batches[item / shares / strips];
        const Index each = roundUp(divideUp(std::ssize(batch.rows), shares), tileRows);
        const Index first = item % shares * each;
        if (first >= std::ssize(batch.rows)) continue;
        batch.rows = batch.rows.subspan(first, std::min(each, std::ssize(batch.rows) - first));
        const Index column = item / shares % strips * width;
        product.multiply(batch, {column, std::min(column + width, columns)},
                         workspace + omp_get_thread_num() * floatsPerThread);
    }
}

}  // namespace

Candidate linearCandidate(const Step& step) {
    return {.name = fmt::format("packed {} on {}, {}", infoOf(step.inputs[filterSlot].layout.type).name,
                                readsBlocks(step) ? "8-bit blocks" : "floats", weightLoops().name),
            .workspaceBytes = stripFloats(step) * threadCount() * floatBytes,
            .packedBytes = PackedWeights(step.inputs[filterSlot].layout, simd().lanes).bytes};
}

Task bindLinear(const Bound& bound) {
    return withEpilogue(bound, [&](const Finish& finish) -> Task {
        return [product = Product(bound, finish), routing = Routing(bound),
                columns = channelsOf(bound.step->epilogue.shape), floats = stripFloats(*bound.step),
                workspace = reinterpret_cast<float*>(bound.workspace)]() mutable {
            multiplyAll(product, routing.sort(), columns, workspace, floats);
        };
    });
}

}  // namespace tensordyno::cpu
