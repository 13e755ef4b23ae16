// Maps and reductions.
#include <omp.h>

#include <algorithm>
#include <array>

#include "engine/backends/cpu/interpreter.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthThreads = 16 * blockSize;

/// One thread's share of a sum over rows.
class RowSummer {
public:
    explicit RowSummer(const Bound& bound)
        : step_(*bound.step),
          prologue_(step_.prologue, bound),
          epilogue_(step_.epilogue, bound),
          channels_(channelsOf(step_.prologue.shape)),
          width_(std::max(blockSize, channels_)),
          recent_(step_.mainValues * width_),
          totals_(step_.mainValues * channels_),
          mainValues_(step_.mainValues) {}

    void beginPass() {
        prologue_.begin(Interpreter::Part::prologue);
        epilogue_.begin(Interpreter::Part::epilogue);
    }

    void reduce(Index firstRow, Index endRow) {
        std::ranges::fill(totals_, 0);
        // Short sums in float32 are fast, and adding those up in float64 keeps any length accurate.
        const Index stretch = 64 * std::max<Index>(blockSize / channels_, 1);
        for (Index row = firstRow; row < endRow; row += stretch) sumRows(row, std::min(row + stretch, endRow));
    }

    void absorb(const RowSummer& other) {
        std::ranges::transform(totals_, other.totals_, totals_.begin(), std::plus());
    }

    void finish(Index outRow) {
        std::ranges::transform(totals_, recent_.begin(), [](double total) { return static_cast<float>(total); });
        forEachBlock(outRow, outRow + 1, channels_, [&](const Block& block) {
            for (Index which = 0; which < std::ssize(mainValues_); ++which)
                mainValues_[which] = recent_.data() + which * channels_ + block.channel;
            epilogue_.store(block, mainValues_);
        });
    }

private:
    void sumRows(Index firstRow, Index endRow) {
        std::ranges::fill(recent_, 0.0F);
        forEachBlock(firstRow, endRow, channels_, [&](const Block& block) {
            prologue_.evaluate(block, {});
            for (Index which = 0; which < std::ssize(mainValues_); ++which) {
                float* sums = recent_.data() + which * width_ + block.channel;
                simd().add(sums, prologue_.result(which), sums, block.count());
            }
        });
        for (Index which = 0; which < std::ssize(mainValues_); ++which) {
            for (Index first = 0; first + channels_ <= width_; first += channels_) {
                for (Index i = 0; i < channels_; ++i)
                    totals_[which * channels_ + i] += recent_[which * width_ + first + i];
            }
        }
    }

    const Step& step_;
    Interpreter prologue_;
    Interpreter epilogue_;
    Index channels_;
    Index width_;
    std::vector<float> recent_;
    std::vector<double> totals_;
    std::vector<const float*> mainValues_;
};

/// One thread's share of a sum or a maximum over channels. The epilogue runs on a whole block of rows' results.
class ChannelReducer {
public:
    explicit ChannelReducer(const Bound& bound)
        : step_(*bound.step),
          prologue_(step_.prologue, bound),
          epilogue_(step_.epilogue, bound),
          totals_(step_.mainValues),
          results_(step_.mainValues * std::min(blockSize, rowsOf(step_.epilogue.shape))),
          mainValues_(step_.mainValues) {}

    void reduce(Share rows) {
        prologue_.begin(Interpreter::Part::prologue);
        epilogue_.begin(Interpreter::Part::epilogue);
        const Index channels = channelsOf(step_.prologue.shape);
        forEachBlock(rows.begin, rows.end, 1, [&](const Block& results) {
            forEachBlock(results.row, results.row + results.rows, channels,
                         [&](const Block& block) { reduceBlock(block, results); });
            for (Index which = 0; which < std::ssize(mainValues_); ++which)
                mainValues_[which] = &results_[which * results.rows];
            epilogue_.store(results, mainValues_);
        });
    }

private:
    void reduceBlock(const Block& block, const Block& results) {
        prologue_.evaluate(block, {});
        const bool isMaximum = step_.mainOp == Op::maxChannels;
        for (Index which = 0; which < std::ssize(mainValues_); ++which) {
            for (Index row = 0; row < block.rows; ++row) {
                const double part = (isMaximum ? simd().largest : simd().sum)(
                    prologue_.result(which) + row * block.channels, block.channels);
                double& total = totals_[which];
                total = block.channel == 0 ? part : isMaximum ? std::max(total, part) : total + part;
                results_[which * results.rows + block.row + row - results.row] = static_cast<float>(total);
            }
        }
    }

    const Step& step_;
    Interpreter prologue_;
    Interpreter epilogue_;
    std::vector<double> totals_;  // of a row that is longer than a block
    std::vector<float> results_;
    std::vector<const float*> mainValues_;
};

}  // namespace

Task bindEpilogue(const Bound& bound, const std::vector<Tensor>& mainValues) {
    constexpr std::size_t mostMainValues = 2;
    const Formula& epilogue = bound.step->epilogue;
    const int threads = elementsOf(epilogue.shape) < worthThreads ? 1 : threadCount();
    return [=, rows = rowsOf(epilogue.shape), channels = channelsOf(epilogue.shape),
            interpreters = std::vector(threads, Interpreter(epilogue, bound))]() mutable {
#pragma omp parallel num_threads(threads)
        {
            Interpreter& interpreter = interpreters[omp_get_thread_num()];
            interpreter.begin(Interpreter::Part::epilogue);
            const Share share = shareOf(rows);
            std::array<const float*, mostMainValues> values{};
            std::array<std::array<float, blockSize>, mostMainValues> widened;
            forEachBlock(share.begin, share.end, channels, [&](const Block& block) {
                for (std::size_t i = 0; i < mainValues.size(); ++i)
                    values.at(i) =
                        mainValues[i].load(block.row * channels + block.channel, block.count(), widened[i].data());
                interpreter.store(block, values);
            });
        }
    };
}

Task withSeparateEpilogue(Task mainOp, const Bound& bound) {
    const Formula& epilogue = bound.step->epilogue;
    const bool isEmpty =
        epilogue.terms.size() == bound.step->mainValues && epilogue.results.size() == epilogue.terms.size();
    if (isEmpty) return mainOp;
    const std::vector mainValues(bound.outputs.begin(),
                                 bound.outputs.begin() + static_cast<Index>(bound.step->mainValues));
    return inSequence({std::move(mainOp), bindEpilogue(bound, mainValues)});
}

Task bindReduction(const Bound& bound) {
    const Shape& whole = bound.step->prologue.shape;
    const Index outRows = rowsOf(bound.step->epilogue.shape);
    const Index group = rowsOf(whole) / outRows;
    const int threads = elementsOf(whole) < worthThreads ? 1 : threadCount();
    if (bound.step->mainOp != Op::sumRows) {
        return [=, reducers = std::vector(threads, ChannelReducer(bound))]() mutable {
#pragma omp parallel num_threads(threads)
            reducers[omp_get_thread_num()].reduce(shareOf(outRows));
        };
    }
    const bool sharesEachSum = outRows < threads && group >= threads;
    return [=, summers = std::vector(threads, RowSummer(bound))]() mutable {
#pragma omp parallel num_threads(threads)
        {
            RowSummer& summer = summers[omp_get_thread_num()];
            summer.beginPass();
            const Share rows = sharesEachSum ? Share{0, outRows} : shareOf(outRows);
            const Share part = sharesEachSum ? shareOf(group) : Share{0, group};
            for (Index row = rows.begin; row < rows.end; ++row) {
                summer.reduce(row * group + part.begin, row * group + part.end);
                if (!sharesEachSum) {
                    summer.finish(row);
                    continue;
                }
#pragma omp barrier
#pragma omp single
                {
                    for (int other = 1; other < omp_get_num_threads(); ++other) summers[0].absorb(summers[other]);
                    summers[0].finish(row);
                }
            }
        }
    };
}

}  // namespace tensordyno::cpu
