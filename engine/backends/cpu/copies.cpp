// Concatenation, stacking, lookups, and writes in place.
#include <algorithm>
#include <array>

#include "engine/backends/cpu/epilogue.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthThreads = 8192;

Task bindConcat(const Bound& bound, const Finish& finish) {
    struct Piece {
        const float* source;
        Index channel, channels;
    };
    const Step& step = *bound.step;
    std::vector<Piece> pieces;
    Index channels = 0;
    for (std::size_t slot = 0; slot < step.mainInputs; ++slot) {
        pieces.push_back({bound.inputs[slot].floats(), channels, step.inputs[slot].layout.channels()});
        channels += pieces.back().channels;
    }
    return [=, rows = rowsOf(step.epilogue.shape)] {
#pragma omp parallel for if (rows * channels > worthThreads)
        for (Index row = 0; row < rows; ++row) {
            for (const Piece& piece : pieces) {
                simd().finishRow(piece.source + row * piece.channels, shifted(finish, row * channels, piece.channel),
                                 piece.channels);
            }
        }
    };
}

Task bindStack(const Bound& bound, const Finish& finish) {
    std::vector<Index> firstRows{0};
    firstRows.reserve(bound.step->mainInputs + 1);
    for (std::size_t slot = 0; slot < bound.step->mainInputs; ++slot)
        firstRows.push_back(firstRows.back() + bound.step->inputs[slot].layout.rows());
    return [=, inputs = bound.inputs, channels = channelsOf(bound.step->epilogue.shape)] {
#pragma omp parallel
        for (std::size_t slot = 0; slot + 1 < firstRows.size(); ++slot) {
            const Share share = shareOf(firstRows[slot + 1] - firstRows[slot]);
            for (Index row = share.begin; row < share.end; ++row) {
                simd().finishRow(inputs[slot].floats() + row * channels,
                                 shifted(finish, (firstRows[slot] + row) * channels, 0), channels);
            }
        }
    };
}

Task bindGather(const Bound& bound, const Finish& finish) {
    return [finish, table = bound.inputs[0].floats(), numbers = bound.inputs[1],
            lastRow = bound.step->inputs[0].layout.rows() - 1, rows = rowsOf(bound.step->epilogue.shape),
            channels = channelsOf(bound.step->epilogue.shape)] {
#pragma omp parallel for if (rows * channels > worthThreads)
        for (Index row = 0; row < rows; ++row) {
            const Index number = std::clamp<Index>(numbers.numberAt(row), 0, lastRow);
            simd().finishRow(table + number * channels, shifted(finish, row * channels, 0), channels);
        }
    };
}

// Each thread owns some of the table's rows, so the order of the sums is fixed.
Task bindGatherGradient(const Bound& bound) {
    return [dy = bound.inputs[0].floats(), numbers = bound.inputs[1], table = bound.outputs[0].floats(),
            count = bound.step->inputs[0].layout.rows(), rows = rowsOf(bound.step->epilogue.shape),
            channels = channelsOf(bound.step->epilogue.shape)] {
#pragma omp parallel
        {
            const Share own = shareOf(rows);
            std::fill(table + own.begin * channels, table + own.end * channels, 0.0F);
            for (Index index = 0; index < count; ++index) {
                const Index row = numbers.numberAt(index);
                if (row < own.begin || row >= own.end) continue;
                simd().add(table + row * channels, dy + index * channels, table + row * channels, channels);
            }
        }
    };
}

Task bindWriteRows(const Bound& bound) {
    const Index count = elementsOf(bound.step->inputs[1].layout.shape);
    return [count, rows = bound.inputs[1], position = bound.inputs[2], state = bound.outputs[0],
            lastBlock = elementsOf(bound.step->epilogue.shape) / count - 1] {
        const Index first = std::clamp<Index>(position.numberAt(0), 0, lastBlock) * count;
        std::array<float, 512> scratch{};
        for (Index done = 0; done < count; done += std::ssize(scratch)) {
            const Index some = std::min<Index>(std::ssize(scratch), count - done);
            state.store(first + done, some, rows.load(done, some, scratch.data()));
        }
    };
}

}  // namespace

Task bindCopy(const Bound& bound) {
    const Op op = *bound.step->mainOp;
    if (op == Op::writeRows) return bindWriteRows(bound);
    if (op == Op::gatherGradient) return withSeparateEpilogue(bindGatherGradient(bound), bound);
    return withEpilogue(bound, [&](const Finish& finish) {
        if (op == Op::gather) return bindGather(bound, finish);
        return op == Op::stack ? bindStack(bound, finish) : bindConcat(bound, finish);
    });
}

}  // namespace tensordyno::cpu
