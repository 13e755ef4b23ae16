// The gradient of self-attention. A thread takes a whole head, and its queries a block at a time. It computes their
// weights again, so its memory grows with the length and not with its square.
#include <omp.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/backends/cpu/language.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostQueries = 8 * tileRows;

/// A matrix in the panels that tiles read.
struct Panels {
    float* first = nullptr;
    Index depth = 0;
    Index columns = 0;

    void packRows(const Area& area) {
        depth = area.rows;
        columns = area.columns;
        for (Index column = 0; column < columns; column += simd().tileColumns)
            simd().packRows({area.first + column, depth, widthAt(column), area.stride}, first + column * depth);
    }

    void packColumns(const Area& area) {
        depth = area.columns;
        columns = area.rows;
        for (Index column = 0; column < columns; column += simd().tileColumns)
            simd().packColumns({area.first + column * area.stride, widthAt(column), depth, area.stride},
                               first + column * depth);
    }

    Index widthAt(Index column) const { return std::min(simd().tileColumns, columns - column); }
};

/// Gives at least the first `columns` of the product.
void multiply(const Factor& a, const Panels& b, Index columns, const Finish& finish, Index pitch) {
    const Index end = std::min(roundUp(columns, simd().tileColumns), b.columns);
    // A tile takes its panels to be as deep as its rows.
    const Index atOnce = a.depth == b.depth ? chunkColumnsOf(a.depth) : simd().tileColumns;
    for (Index column = 0; column < end; column += atOnce)
        multiplyRows(a, b.first + column * b.depth, {column, std::min(column + atOnce, end)}, finish, pitch);
}

/// What one thread has of the workspace.
struct Room {
    explicit Room(const Attention& a)
        : pitch(roundUp(a.keys, mostTileColumns) +
                cacheLineFloats),  // or a column would fall into one set of the cache
          width(roundUp(a.width, cacheLineFloats)) {}

    Index head() const { return pitch * width; }
    Index block() const { return mostQueries * width; }
    Index scores() const { return mostQueries * pitch; }
    Index floats() const { return 5 * head() + block() + 2 * scores() + pitch; }

    Index pitch;
    Index width;
};

class HeadGradient {
public:
    HeadGradient(const Bound& bound, Index matrix)
        : bound_(bound),
          a_(*bound.step->attributes.attention),
          matrix_(matrix),
          room_(a_),
          free_(reinterpret_cast<float*>(bound.workspace) + omp_get_thread_num() * room_.floats()) {}

    void run() {
        keyColumns_.packColumns(areaOf(0, 1, 0, a_.keys));
        valueColumns_.packColumns(areaOf(0, 2, 0, a_.keys));
        keyRows_.packRows(areaOf(0, 1, 0, a_.keys));
        for (float* sums : {keySums_, valueSums_}) std::fill_n(sums, a_.keys * a_.width, 0.0F);
        for (Index first = 0; first < a_.queries; first += mostQueries)
            addBlock(first, std::min(mostQueries, a_.queries - first));
        loops_.copyRows({keySums_, a_.keys, a_.width, a_.width}, gradientOf(1, 0), a_.strides[1].token);
        loops_.copyRows({valueSums_, a_.keys, a_.width, a_.width}, gradientOf(2, 0), a_.strides[2].token);
    }

private:
    float* reserve(Index floats) { return std::exchange(free_, free_ + floats); }

    Index offsetOf(std::size_t part, Index token) const {
        return a_.strides[part].offsetOf(matrix_ / a_.heads, matrix_ % a_.heads, token);
    }

    Area areaOf(std::size_t slot, std::size_t part, Index first, Index count) const {
        return {bound_.inputs[slot].floats() + offsetOf(part, first), count, a_.width, a_.strides[part].token};
    }

    float* gradientOf(std::size_t part, Index token) const {
        return bound_.outputs[0].floats() + offsetOf(part, token);
    }

    /// Turns a query's products with the keys into its weights, and dy's with the values into the former's gradients.
    void differentiate(Index query, float* weights, float* slopes, Index length) const {
        const Index seen = a_.keysSeenBy(query);
        const auto scale = static_cast<float>(a_.scale);
        const float total = loops_.exponentiate(weights, loops_.largest(weights, seen), scale, seen);
        loops_.shiftAndScale(weights, 0, 1 / total, weights, seen);
        if (a_.drops()) {
            drawAttentionMask(bound_, a_.firstWeightOf(matrix_, query), mask_, seen);
            loops_.multiply(slopes, mask_, slopes, seen);
        }
        float mean = 0;
        loops_.dotRows(areaOf(1, 3, query, 1), areaOf(2, 3, query, 1).first, &mean);
        loops_.shiftAndScale(slopes, -mean, scale, slopes, seen);
        loops_.multiply(slopes, weights, slopes, seen);
        if (a_.drops()) loops_.multiply(weights, mask_, weights, seen);
        for (float* row : {weights, slopes}) std::fill(row + seen, row + length, 0.0F);
    }

    void addBlock(Index first, Index count) {
        const Index seen = a_.keysSeenBy(first + count - 1);
        const Index pitch = room_.pitch;
        const Area queries = areaOf(0, 0, first, count);
        const Area dy = areaOf(2, 3, first, count);
        multiply({queries.first, count, a_.width, queries.stride}, keyColumns_, seen, {.output = weights_}, pitch);
        multiply({dy.first, count, a_.width, dy.stride}, valueColumns_, seen, {.output = slopes_}, pitch);
        for (Index i = 0; i < count; ++i) differentiate(first + i, weights_ + i * pitch, slopes_ + i * pitch, seen);
        multiply({slopes_, count, seen, pitch}, keyRows_, a_.width, {.output = gradientOf(0, first)}, queries.stride);
        block_.packRows(queries);
        multiply({slopes_, seen, count, 1, pitch}, block_, a_.width, {.addend = keySums_, .output = keySums_},
                 a_.width);
        block_.packRows(dy);
        multiply({weights_, seen, count, 1, pitch}, block_, a_.width, {.addend = valueSums_, .output = valueSums_},
                 a_.width);
    }

    const Simd& loops_ = simd();
    const Bound& bound_;
    const Attention& a_;
    Index matrix_;
    Room room_;
    float* free_;
    Panels keyColumns_{reserve(room_.head())};
    Panels valueColumns_{reserve(room_.head())};
    Panels keyRows_{reserve(room_.head())};
    Panels block_{reserve(room_.block())};
    float* keySums_ = reserve(room_.head());
    float* valueSums_ = reserve(room_.head());
    float* weights_ = reserve(room_.scores());
    float* slopes_ = reserve(room_.scores());
    float* mask_ = reserve(room_.pitch);
};

}  // namespace

Index attentionGradientWorkspace(const Step& step) {
    return threadCount() * Room(*step.attributes.attention).floats() * floatBytes;
}

Task bindAttentionGradient(const Bound& bound) {
    const Attention& a = *bound.step->attributes.attention;
    const auto mainOp = [bound, matrices = a.items * a.heads] {
#pragma omp parallel for schedule(dynamic)
        for (Index matrix = 0; matrix < matrices; ++matrix) HeadGradient(bound, matrix).run();
    };
    return withSeparateEpilogue(mainOp, bound);
}

}  // namespace tensordyno::cpu
