// Pools and depthwise convolutions, which are bound by memory. Pixels with the same taps are computed in one call.
#include <omp.h>

#include <algorithm>
#include <utility>

#include "engine/backends/cpu/epilogue.h"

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

/// What a place of the target reads along one axis.
struct Reach {
    Index tap = 0;
    Index source = 0;
    float share = 1;  ///< of an average
    bool operator==(const Reach&) const = default;
};

/// Places of the target that read alike, each a fixed step further along.
struct Places {
    Index first = 0;
    Index count = 1;
    std::vector<Reach> reaches;  ///< of the first
};

/// One axis of a sliding window, in either direction.
struct Axis {
    Axis(Op op, Index size, Index outSize, Index window, Index stride, Index pad)
        : sourceSize(isDataGradient(op) ? outSize : size),
          sourceStep(isDataGradient(op) ? 1 : stride),
          targetStep(isDataGradient(op) ? stride : 1),
          reaches(isDataGradient(op) ? size : outSize) {
        const bool isAverage = op == Op::averagePool || op == Op::averagePoolGradient;
        for (Index out = 0; out < outSize; ++out) {
            const Index start = out * stride - pad;
            const Index first = std::max<Index>(start, 0);
            const Index end = std::min(start + window, size);
            const float share = isAverage ? 1 / static_cast<float>(end - first) : 1;
            for (Index in = first; in < end; ++in)
                reaches[isDataGradient(op) ? in : out].push_back({in - start, isDataGradient(op) ? out : in, share});
        }
    }

    std::vector<Places> alike() const {
        std::vector<Places> all;
        for (Index phase = 0; phase < targetStep; ++phase) {
            std::vector<Reach> expected;
            for (Index place = phase; place < std::ssize(reaches); place += targetStep) {
                if (place > phase && reaches[place] == expected) {
                    ++all.back().count;
                } else {
                    all.push_back({place, 1, reaches[place]});
                }
                expected = reaches[place];
                for (Reach& reach : expected) reach.source += sourceStep;
            }
        }
        return all;
    }

    Index sourceSize, sourceStep, targetStep;
    std::vector<std::vector<Reach>> reaches;  ///< for each place of the target
};

/// Lists the taps of a pool or a depthwise convolution, line by line of its target.
class Slider {
public:
    /// A weight gradient slides as the forward direction does, over x.
    explicit Slider(const Bound& bound) : Slider(bound, *bound.step->mainOp, bound.step->geometry()) {}

    Index lines() const { return g_.images * std::ssize(y_.reaches); }

    template <class Visit>
    void forEachRunOf(Index line, TapList& list, Visit visit) const {
        const Index image = line / std::ssize(y_.reaches);
        for (const Places& places : runs_) {
            for (const Reach& down : y_.reaches[line % std::ssize(y_.reaches)]) {
                for (const Reach& across : places.reaches) {
                    const Index tap = down.tap * g_.window.width + across.tap;
                    const Index source = (image * y_.sourceSize + down.source) * x_.sourceSize + across.source;
                    list.add(values_ + source * g_.channels, others_ + (isDepthwise_ ? tap : source) * g_.channels,
                             isAverage_ ? down.share * across.share : static_cast<float>(tap));
                }
            }
            Taps taps = list.take(g_.channels, line * std::ssize(x_.reaches) + places.first);
            taps.pixels = places.count;
            taps.valueStep = x_.sourceStep * g_.channels;
            taps.outputStep = x_.targetStep * g_.channels;
            visit(taps);
        }
    }

private:
    Slider(const Bound& bound, Op op, const Geometry& g)
        : g_(g),
          y_(op, g.height, g.outHeight, g.window.height, g.window.strideY, g.window.padTop),
          x_(op, g.width, g.outWidth, g.window.width, g.window.strideX, g.window.padLeft),
          runs_(x_.alike()),
          values_(bound.inputs[isWeightGradient(op) ? 1 : 0].floats()),
          others_(bound.inputs[bound.step->mainInputs - 1].floats()),
          isAverage_(op == Op::averagePool || op == Op::averagePoolGradient),
          isDepthwise_(bound.step->macs > 0) {}

    Geometry g_;
    Axis y_, x_;
    std::vector<Places> runs_;
    const float* values_;
    const float* others_;
    bool isAverage_, isDepthwise_;
};

Task bindSlidingWindow(const Bound& bound, const Finish& finish) {
    const Op op = *bound.step->mainOp;
    float* indices = bound.step->mainValues > 1 ? bound.outputs[1].floats() : nullptr;
    const Simd::Window poolSum = op == Op::maxPoolGradient ? simd().sumWhereIndexMatches : simd().sumScaled;
    const Simd::Window sum = bound.step->macs > 0 ? simd().sumProducts : poolSum;
    return [=, slider = Slider(bound),
            lists = std::vector(threadCount(), TapList(bound.step->attributes.window.taps()))]() mutable {
#pragma omp parallel for
        for (Index line = 0; line < slider.lines(); ++line) {
            slider.forEachRunOf(line, lists[omp_get_thread_num()], [&](const Taps& taps) {
                op == Op::maxPool ? simd().maximum(taps, finish, indices) : sum(taps, finish);
            });
        }
    };
}

// Each thread sums some lines into filters of its own, a few at a time so that no float32 sum grows long.
Task bindDepthwiseWeightGradient(const Bound& bound, const Finish& finish) {
    constexpr Index pixelsAtOnce = 256;
    const Geometry g = bound.step->geometry();
    const Index size = g.window.taps() * g.channels;
    return [=, slider = Slider(bound), dy = bound.inputs[0].floats(),
            workspace = reinterpret_cast<float*>(bound.workspace),
            lists = std::vector(threadCount(), TapList(g.window.taps()))]() mutable {
#pragma omp parallel
        {
            float* total = workspace + 2 * size * omp_get_thread_num();
            float* recent = total + size;
            simd().fill(0, total, size);
            forEachPiece(shareOf(slider.lines()), divideUp(pixelsAtOnce, g.outWidth), [&](Share lines) {
                simd().fill(0, recent, size);
                for (Index line = lines.begin; line < lines.end; ++line) {
                    slider.forEachRunOf(line, lists[omp_get_thread_num()],
                                        [&](const Taps& taps) { simd().addProducts(taps, dy, recent); });
                }
                simd().add(total, recent, total, size);
            });
#pragma omp barrier
            sumParts(workspace, omp_get_num_threads(), 2 * size, shareOf(g.window.taps()), g.channels, finish);
        }
    };
}

bool isResize(const Step& step) { return step.mainOp == Op::resize || step.mainOp == Op::resizeGradient; }

}  // namespace

Index windowWorkspace(const Step& step) {
    if (isResize(step)) return resizeWorkspace(step);
    return isWeightGradient(*step.mainOp) ? 2 * step.outputs[0].layout.bytes() * threadCount() : 0;
}

Task bindWindow(const Bound& bound) {
    return withEpilogue(bound, [&](const Finish& finish) {
        if (isResize(*bound.step)) return bindResize(bound, finish);
        return isWeightGradient(*bound.step->mainOp) ? bindDepthwiseWeightGradient(bound, finish)
                                                     : bindSlidingWindow(bound, finish);
    });
}

}  // namespace tensordyno::cpu
