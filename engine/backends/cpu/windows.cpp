// Pools, depthwise convolutions and resizes: the steps that are bound by memory.
#include <omp.h>

#include <algorithm>
#include <utility>

#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

/// One thread's list of the rows under a window.
class TapList {
public:
    explicit TapList(Index most) : values_(most + falseSharingGap), others_(values_.size()), numbers_(values_.size()) {}

    void add(const float* value, const float* other, float number) {
        values_[count_] = value;
        others_[count_] = other;
        numbers_[count_++] = number;
    }

    /// Hands out the list, and starts a new one.
    Taps take(Index channels, Index row) {
        return {values_.data(), others_.data(), numbers_.data(), std::exchange(count_, 0), channels, row * channels};
    }

private:
    static constexpr Index falseSharingGap = 16;
    std::vector<const float*> values_;
    std::vector<const float*> others_;
    std::vector<float> numbers_;
    alignas(64) Index count_ = 0;
};

/// Calls computeRow(row, list) for each row of the output.
template <class ComputeRow>
Task forEachRow(const Step& step, Index mostTaps, ComputeRow computeRow) {
    return [=, rows = rowsOf(step.tail.shape), lists = std::vector(threadCount(), TapList(mostTaps))]() mutable {
#pragma omp parallel for
        for (Index row = 0; row < rows; ++row) computeRow(row, lists[omp_get_thread_num()]);
    };
}

Task bindSlidingWindow(const Bound& bound, const Finish& finish) {
    const Step& step = *bound.step;
    const Op op = *step.head;
    const Geometry g = step.geometry();
    const float* first = bound.inputs[0].floats();
    const float* second = bound.inputs[step.headInputs - 1].floats();
    float* indices = step.headValues > 1 ? bound.outputs[1].floats() : nullptr;
    const bool isBackward = isDataGradient(op);
    const bool isAverage = op == Op::averagePool || op == Op::averagePoolGradient;
    const bool isDepthwise = op == Op::depthwise || op == Op::depthwiseDataGradient;
    const Simd::Window poolSum = isAverage ? simd().sumScaled : simd().sumWhereIndexMatches;
    const Simd::Window sum = isDepthwise ? simd().sumProducts : poolSum;
    const auto shareOfCell = [g](Index outPixel) {
        return 1 / static_cast<float>(g.cellsInside(outPixel / g.outWidth % g.outHeight, outPixel % g.outWidth));
    };
    return forEachRow(step, g.window.taps(), [=](Index row, TapList& list) {
        const float ownShare = op == Op::averagePool ? shareOfCell(row) : 0;
        const auto note = [&](Index tap, Index source) {
            const float share = op == Op::averagePoolGradient ? shareOfCell(source) : ownShare;
            list.add(first + source * g.channels, second + (isDepthwise ? tap : source) * g.channels,
                     isAverage ? share : static_cast<float>(tap));
        };
        if (isBackward) {
            g.forEachOutputOf(row, note);
        } else {
            g.forEachInputOf(row, note);
        }
        if (op == Op::maxPool) {
            simd().maximum(list.take(g.channels, row), finish, indices);
        } else {
            sum(list.take(g.channels, row), finish);
        }
    });
}

// Each thread sums some lines into filters of its own, a line at a time so that no float32 sum grows long.
Task bindDepthwiseWeightGradient(const Bound& bound, const Finish& finish) {
    const Geometry g = bound.step->geometry();
    const Index size = g.window.taps() * g.channels;
    return [=, dy = bound.inputs[0].floats(), x = bound.inputs[1].floats(),
            workspace = reinterpret_cast<float*>(bound.workspace)] {
        const Simd& vectors = simd();
#pragma omp parallel
        {
            float* total = workspace + 2 * size * omp_get_thread_num();
            float* recent = total + size;
            std::fill_n(total, size, 0.0F);
            const Share lines = shareOf(g.images * g.outHeight);
            for (Index line = lines.begin; line < lines.end; ++line) {
                std::fill_n(recent, size, 0.0F);
                for (Index outPixel = line * g.outWidth; outPixel < (line + 1) * g.outWidth; ++outPixel) {
                    g.forEachInputOf(outPixel, [&](Index tap, Index pixel) {
                        vectors.addProducts(dy + outPixel * g.channels, x + pixel * g.channels,
                                            recent + tap * g.channels, g.channels);
                    });
                }
                vectors.add(total, recent, total, size);
            }
#pragma omp barrier
#pragma omp single
            sumParts(workspace, omp_get_num_threads(), 2 * size, {0, g.window.taps()}, g.channels, finish);
        }
    };
}

Task bindResize(const Bound& bound, const Finish& finish) {
    const Step& step = *bound.step;
    const Resize resize(step.geometry(), step.attributes.resampling, isDataGradient(*step.head));
    const Index taps = resize.y.mostPartners(resize.isBackward) * resize.x.mostPartners(resize.isBackward);
    return forEachRow(
        step, taps,
        [=, source = bound.inputs[0].floats(), channels = channelsOf(step.tail.shape)](Index row, TapList& list) {
            resize.forEachTermOf(row, [&](Index from, double weight) {
                list.add(source + from * channels, nullptr, static_cast<float>(weight));
            });
            simd().sumScaled(list.take(channels, row), finish);
        });
}

}  // namespace

Index windowWorkspace(const Step& step) {
    return isWeightGradient(*step.head) ? 2 * step.outputs[0].layout.bytes() * threadCount() : 0;
}

Task bindWindow(const Bound& bound) {
    return withTail(bound, [&](const Finish& finish) {
        if (bound.step->head == Op::resize || bound.step->head == Op::resizeGradient) return bindResize(bound, finish);
        return isWeightGradient(*bound.step->head) ? bindDepthwiseWeightGradient(bound, finish)
                                                   : bindSlidingWindow(bound, finish);
    });
}

}  // namespace tensordyno::cpu
