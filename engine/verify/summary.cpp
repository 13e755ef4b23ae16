#include "engine/verify/summary.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/graph/int8_blocks.h"

namespace tensordyno {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// One thread's share of a scan, on cache lines of its own.
struct alignas(64) Tally {
    std::array<double, longestSegment> first{};
    std::array<double, longestSegment> second{};
    double lowest = infinity;
    double highest = -infinity;
    double squares = 0;
    double worstSquares = -1;
    Segment worst;

    void add(const Segment& segment, const double* values) {
        double sum = 0;
        double low = lowest;
        double high = highest;
#pragma omp simd reduction(+ : sum) reduction(min : low) reduction(max : high)
        for (Index i = 0; i < segment.count; ++i) {
            sum += values[i] * values[i];
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
        }
        merge(low, high, std::isnan(sum) ? infinity : sum, std::isnan(sum) ? infinity : sum, segment);
    }

    void merge(double low, double high, double sum, double worstSum, const Segment& segment) {
        lowest = std::min(lowest, low);
        highest = std::max(highest, high);
        squares += sum;
        if (worstSum <= worstSquares) return;
        worstSquares = worstSum;
        worst = segment;
    }
};

template <class Values>
Tally scan(const Shape& shape, Values valuesOf) {
    std::vector<Tally> tallies(omp_get_max_threads());
    forEachSegment(shape, [&](const Segment& segment) {
        Tally& tally = tallies[omp_get_thread_num()];
        tally.add(segment, valuesOf(segment, tally));
    });
    Tally total;
    for (const Tally& part : tallies)
        total.merge(part.lowest, part.highest, part.squares, part.worstSquares, part.worst);
    return total;
}

}  // namespace

Summary summarise(const HostTensor& tensor) {
    const Tally total = scan(tensor.layout().shape, [&](const Segment& segment, Tally& tally) {
        return tensor.read(segment, tally.first.data());
    });
    return {total.lowest, total.highest, std::sqrt(total.squares),
            std::isfinite(total.squares) ? std::nullopt : std::optional(total.worst)};
}

bool hasCleanGaps(const HostTensor& tensor) {
    const Layout& layout = tensor.layout();
    const Index channels = layout.channels();
    const Index rows = channels < layout.pitch ? layout.rows() : 0;
    for (Index row = 0; row < rows; ++row) {
        for (Index channel = channels; channel < layout.pitch; ++channel) {
            if (tensor.at(row, channel) != 0) return false;
        }
    }
    return true;
}

Difference compareTensors(const HostTensor& first, const HostTensor& second) {
    const bool isRounded = first.layout().type == DataType::int8Blocks || isLevels(first.layout().type);
    const Tally total = scan(first.layout().shape, [&](const Segment& segment, Tally& tally) {
        const double* a = first.read(segment, tally.first.data());
        const double* b = second.read(segment, tally.second.data());
        for (Index i = 0; i < segment.count; ++i) tally.first[i] = a[i] - b[i];
        for (Index i = 0; isRounded && i < segment.count; ++i)
            tally.first[i] = std::fdim(std::abs(tally.first[i]), roundingAt(first, segment.row, segment.channel + i));
        return tally.first.data();
    });
    return {std::sqrt(total.squares), total.worst};
}

}  // namespace tensordyno
