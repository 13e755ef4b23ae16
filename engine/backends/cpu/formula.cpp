// Maps and reductions.
#include <omp.h>

#include <algorithm>
#include <array>

#include "engine/backends/cpu/interpreter.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthThreads = 16 * blockSize;

/// One thread's share of a reduction.
class Reducer {
public:
    explicit Reducer(const Bound& bound)
        : step_(*bound.step),
          prologue_(step_.prologue, bound),
          tail_(step_.tail, bound),
          channels_(channelsOf(step_.prologue.shape)),
          outChannels_(channelsOf(step_.tail.shape)),
          width_(std::max(blockSize, channels_)),
          recent_(step_.headValues * width_),
          totals_(step_.headValues * outChannels_),
          heads_(step_.headValues) {}

    void beginPass() {
        prologue_.begin(Interpreter::Part::prologue);
        tail_.begin(Interpreter::Part::tail);
    }

    void reduce(Index firstRow, Index endRow) {
        std::ranges::fill(totals_, step_.head == Op::maxChannels ? -std::numeric_limits<double>::infinity() : 0);
        if (step_.head != Op::sumRows) {
            forEachBlock(firstRow, endRow, channels_, [&](const Block& block) { reduceChannels(block); });
            return;
        }
        // Short sums in float32 are fast, and adding those up in float64 keeps any length accurate.
        const Index stretch = 64 * std::max<Index>(blockSize / channels_, 1);
        for (Index row = firstRow; row < endRow; row += stretch) sumRows(row, std::min(row + stretch, endRow));
    }

    void absorb(const Reducer& other) { std::ranges::transform(totals_, other.totals_, totals_.begin(), std::plus()); }

    void finish(Index outRow) {
        std::ranges::transform(totals_, recent_.begin(), [](double total) { return static_cast<float>(total); });
        forEachBlock(outRow, outRow + 1, outChannels_, [&](const Block& block) {
            for (Index head = 0; head < std::ssize(heads_); ++head)
                heads_[head] = recent_.data() + head * outChannels_ + block.channel;
            tail_.store(block, heads_);
        });
    }

private:
    void reduceChannels(const Block& block) {
        prologue_.evaluate(block, {});
        for (std::size_t head = 0; head < heads_.size(); ++head) {
            const float* values = prologue_.result(head);
            totals_[head] = step_.head == Op::maxChannels
                                ? std::max<double>(totals_[head], simd().largest(values, block.count()))
                                : totals_[head] + simd().sum(values, block.count());
        }
    }

    void sumRows(Index firstRow, Index endRow) {
        std::ranges::fill(recent_, 0.0F);
        forEachBlock(firstRow, endRow, channels_, [&](const Block& block) {
            prologue_.evaluate(block, {});
            for (Index head = 0; head < std::ssize(heads_); ++head) {
                float* sums = recent_.data() + head * width_ + block.channel;
                simd().add(sums, prologue_.result(head), sums, block.count());
            }
        });
        for (Index head = 0; head < std::ssize(heads_); ++head) {
            for (Index first = 0; first + channels_ <= width_; first += channels_) {
                for (Index i = 0; i < channels_; ++i)
                    totals_[head * channels_ + i] += recent_[head * width_ + first + i];
            }
        }
    }

    const Step& step_;
    Interpreter prologue_;
    Interpreter tail_;
    Index channels_;
    Index outChannels_;
    Index width_;
    std::vector<float> recent_;
    std::vector<double> totals_;
    std::vector<const float*> heads_;
};

}  // namespace

Task bindTail(const Bound& bound, const std::vector<Tensor>& heads) {
    constexpr std::size_t mostHeads = 2;
    const Formula& tail = bound.step->tail;
    const int threads = elementsOf(tail.shape) < worthThreads ? 1 : threadCount();
    return [=, rows = rowsOf(tail.shape), channels = channelsOf(tail.shape),
            interpreters = std::vector(threads, Interpreter(tail, bound))]() mutable {
#pragma omp parallel num_threads(threads)
        {
            Interpreter& interpreter = interpreters[omp_get_thread_num()];
            interpreter.begin(Interpreter::Part::tail);
            const Share share = shareOf(rows);
            std::array<const float*, mostHeads> values{};
            std::array<std::array<float, blockSize>, mostHeads> widened;
            forEachBlock(share.begin, share.end, channels, [&](const Block& block) {
                for (std::size_t i = 0; i < heads.size(); ++i)
                    values.at(i) =
                        heads[i].load(block.row * channels + block.channel, block.count(), widened[i].data());
                interpreter.store(block, values);
            });
        }
    };
}

Task withSeparateTail(Task head, const Bound& bound) {
    const Formula& tail = bound.step->tail;
    const bool isEmpty = tail.terms.size() == bound.step->headValues && tail.results.size() == tail.terms.size();
    if (isEmpty) return head;
    const std::vector heads(bound.outputs.begin(), bound.outputs.begin() + static_cast<Index>(bound.step->headValues));
    return inSequence({std::move(head), bindTail(bound, heads)});
}

Task bindReduction(const Bound& bound) {
    const Shape& whole = bound.step->prologue.shape;
    const Index outRows = rowsOf(bound.step->tail.shape);
    const Index group = rowsOf(whole) / outRows;
    const int threads = elementsOf(whole) < worthThreads ? 1 : threadCount();
    const bool sharesEachSum = outRows < threads && group >= threads;
    return [=, reducers = std::vector(threads, Reducer(bound))]() mutable {
#pragma omp parallel num_threads(threads)
        {
            Reducer& reducer = reducers[omp_get_thread_num()];
            reducer.beginPass();
            const Share rows = sharesEachSum ? Share{0, outRows} : shareOf(outRows);
            const Share part = sharesEachSum ? shareOf(group) : Share{0, group};
            for (Index row = rows.begin; row < rows.end; ++row) {
                reducer.reduce(row * group + part.begin, row * group + part.end);
                if (!sharesEachSum) {
                    reducer.finish(row);
                    continue;
                }
#pragma omp barrier
#pragma omp single
                {
                    for (int other = 1; other < omp_get_num_threads(); ++other) reducers[0].absorb(reducers[other]);
                    reducers[0].finish(row);
                }
            }
        }
    };
}

}  // namespace tensordyno::cpu
