#include "engine/graph/reference_windows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace tensordyno {
namespace {

class WindowSegment {
public:
    WindowSegment(const Geometry& geometry, const Segment& segment, Exact& result)
        : g_(geometry), segment_(segment), values_(result.values.data()), magnitudes_(result.magnitudes.data()) {
        std::fill_n(values_, segment.count, 0.0);
        std::fill_n(magnitudes_, segment.count, 0.0);
    }

    void conv(const HostTensor& x, const HostTensor& filters) {
        forEachGroup(g_.groupFilters(), [&](Index group, Index first, Index end) {
            g_.forEachInputOf(segment_.row, [&](Index tap, Index pixel) {
                for (Index channel = 0; channel < g_.groupChannels(); channel += longestSegment) {
                    const Index count = std::min(longestSegment, g_.groupChannels() - channel);
                    const double* inputs = x.read({pixel, group * g_.groupChannels() + channel, count}, first_.data());
                    for (Index filter = first; filter < end; ++filter) {
                        const double* weights =
                            filters.read({filter * g_.window.taps() + tap, channel, count}, second_.data());
                        values_[filter - segment_.channel] += dot(inputs, weights, count);
                    }
                }
            });
        });
    }

    void convDataGradient(const HostTensor& dy, const HostTensor& filters) {
        forEachGroup(g_.groupChannels(), [&](Index group, Index first, Index end) {
            double* sums = values_ + (first - segment_.channel);
            g_.forEachOutputOf(segment_.row, [&](Index tap, Index outPixel) {
                for (Index filter = group * g_.groupFilters(); filter < (group + 1) * g_.groupFilters(); ++filter) {
                    const Segment own{filter * g_.window.taps() + tap, first % g_.groupChannels(), end - first};
                    const double* weights = filters.read(own, first_.data());
                    const double factor = dy.at(outPixel, filter);
                    for (Index i = 0; i < own.count; ++i) sums[i] += weights[i] * factor;
                }
            });
        });
    }

    void convWeightGradient(const HostTensor& dy, const HostTensor& x) {
        const Index filter = segment_.row / g_.window.taps();
        const Index channel = filter / g_.groupFilters() * g_.groupChannels() + segment_.channel;
        g_.forEachPairOf(
            segment_.row % g_.window.taps(), 0, g_.images * g_.outHeight, [&](Index outPixel, Index pixel) {
                addScaled(x.read({pixel, channel, segment_.count}, first_.data()), dy.at(outPixel, filter));
            });
    }

    void depthwise(const HostTensor& x, const HostTensor& filters) {
        g_.forEachInputOf(segment_.row,
                          [&](Index tap, Index pixel) { addProduct(first(x, pixel), second(filters, tap)); });
    }

    void depthwiseDataGradient(const HostTensor& dy, const HostTensor& filters) {
        g_.forEachOutputOf(segment_.row,
                           [&](Index tap, Index outPixel) { addProduct(first(dy, outPixel), second(filters, tap)); });
    }

    void depthwiseWeightGradient(const HostTensor& dy, const HostTensor& x) {
        g_.forEachPairOf(segment_.row, 0, g_.images * g_.outHeight,
                         [&](Index outPixel, Index pixel) { addProduct(first(dy, outPixel), second(x, pixel)); });
    }

    void maxPool(const HostTensor& x, bool giveIndex) {
        second_.fill(-std::numeric_limits<double>::infinity());
        g_.forEachInputOf(segment_.row, [&](Index tap, Index pixel) {
            const double* inputs = first(x, pixel);
            for (Index i = 0; i < segment_.count; ++i) {
                if (inputs[i] <= second_[i]) continue;
                second_[i] = inputs[i];
                values_[i] = giveIndex ? static_cast<double>(tap) : inputs[i];
            }
        });
    }

    void maxPoolGradient(const HostTensor& dy, const HostTensor& index) {
        g_.forEachOutputOf(segment_.row, [&](Index tap, Index outPixel) {
            const double* gradients = first(dy, outPixel);
            const double* winners = second(index, outPixel);
            for (Index i = 0; i < segment_.count; ++i)
                values_[i] += winners[i] == static_cast<double>(tap) ? gradients[i] : 0;
        });
    }

    void averagePool(const HostTensor& x) {
        g_.forEachInputOf(segment_.row,
                          [&](Index, Index pixel) { addScaled(first(x, pixel), shareOfCell(segment_.row)); });
    }

    void averagePoolGradient(const HostTensor& dy) {
        g_.forEachOutputOf(segment_.row,
                           [&](Index, Index outPixel) { addScaled(first(dy, outPixel), shareOfCell(outPixel)); });
    }

    void resize(const HostTensor& source, const Resize& rule) {
        rule.forEachTermOf(segment_.row, [&](Index row, double weight) { addScaled(first(source, row), weight); });
    }

    void matmul(const HostTensor& a, const HostTensor& b, const MatmulSizes& sizes, Transposed transposed) {
        const Index group = segment_.row / sizes.rows;
        for (Index k = 0; k < sizes.depth; ++k) {
            const Index line = group * sizes.depth + k;
            const double factor =
                transposed == Transposed::first ? a.at(line, segment_.row % sizes.rows) : a.at(segment_.row, k);
            if (transposed == Transposed::second) {
                for (Index i = 0; i < segment_.count; ++i)
                    values_[i] += factor * b.at(group * sizes.columns + segment_.channel + i, k);
            } else {
                addScaled(first(b, line), factor);
            }
        }
    }

private:
    /// Calls visit(group, first channel, end) for the parts of the segment in groups of that width.
    template <class Visit>
    void forEachGroup(Index width, Visit visit) const {
        const Index end = segment_.channel + segment_.count;
        for (Index group = segment_.channel / width; group * width < end; ++group)
            visit(group, std::max(group * width, segment_.channel), std::min((group + 1) * width, end));
    }

    // The segment's channels in some row, through one scratch buffer or the other.
    const double* first(const HostTensor& tensor, Index row) {
        return tensor.read({row, segment_.channel, segment_.count}, first_.data());
    }
    const double* second(const HostTensor& tensor, Index row) {
        return tensor.read({row, segment_.channel, segment_.count}, second_.data());
    }

    double shareOfCell(Index outPixel) const {
        return 1.0 / static_cast<double>(g_.cellsInside(outPixel / g_.outWidth % g_.outHeight, outPixel % g_.outWidth));
    }

    static double dot(const double* a, const double* b, Index count) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
        return sum;
    }

    void addScaled(const double* terms, double factor) {
        for (Index i = 0; i < segment_.count; ++i) values_[i] += terms[i] * factor;
    }

    void addProduct(const double* a, const double* b) {
        for (Index i = 0; i < segment_.count; ++i) values_[i] += a[i] * b[i];
        // Before a batch norm, a depthwise filter's gradient can cancel almost exactly.
        for (Index i = 0; i < segment_.count; ++i) magnitudes_[i] += std::abs(a[i] * b[i]);
    }

    Geometry g_;
    Segment segment_;
    double* values_;
    double* magnitudes_;
    std::array<double, longestSegment> first_{};
    std::array<double, longestSegment> second_{};
};

}  // namespace

void evaluateWindow(const Graph& graph, NodeId id, const HostTensor& first, const HostTensor& second,
                    const Segment& segment, Exact& result) {
    const Op op = graph[id].op;
    const Attributes& attributes = graph[id].attributes;
    const Geometry geometry = op == Op::matmul ? Geometry() : graph.geometry(id);
    WindowSegment window(geometry, segment, result);
    switch (op) {
        case Op::conv: window.conv(first, second); break;
        case Op::convDataGradient: window.convDataGradient(first, second); break;
        case Op::convWeightGradient: window.convWeightGradient(first, second); break;
        case Op::depthwise: window.depthwise(first, second); break;
        case Op::depthwiseDataGradient: window.depthwiseDataGradient(first, second); break;
        case Op::depthwiseWeightGradient: window.depthwiseWeightGradient(first, second); break;
        case Op::maxPool:
        case Op::maxPoolIndex: window.maxPool(first, op == Op::maxPoolIndex); break;
        case Op::maxPoolGradient: window.maxPoolGradient(first, second); break;
        case Op::averagePool: window.averagePool(first); break;
        case Op::averagePoolGradient: window.averagePoolGradient(first); break;
        case Op::resize:
        case Op::resizeGradient: window.resize(first, {geometry, attributes.resampling, isDataGradient(op)}); break;
        case Op::matmul: window.matmul(first, second, graph.matmulSizes(id), attributes.transposed); break;
        default: throw std::logic_error("not a window operator");
    }
    for (Index i = 0; i < segment.count; ++i)
        result.magnitudes[i] = std::max(result.magnitudes[i], std::abs(result.values[i]));
}

}  // namespace tensordyno
