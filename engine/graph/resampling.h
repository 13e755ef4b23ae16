#pragma once

#include <algorithm>

#include "engine/graph/shape.h"

namespace tensordyno {

/// `alignedBilinear` maps corners to corners, and `centredBilinear` has PyTorch's shift by half a pixel. The others are
/// TensorFlow's, which have none.
enum class Resampling : std::uint8_t { bilinear, alignedBilinear, nearest, centredBilinear };

/// One axis of a resize: output i lies at (i x numerator + shift) / denominator in the input, but not before its start.
/// resize.kernel has its twin.
struct ResizeAxis {
    ResizeAxis(Index inSize, Index outSize, Resampling rule)
        : in(inSize),
          out(outSize),
          numerator(rule == Resampling::alignedBilinear ? in - 1 : in),
          denominator(rule == Resampling::alignedBilinear ? std::max<Index>(out - 1, 1) : out),
          blends(rule != Resampling::nearest) {
        if (rule != Resampling::centredBilinear) return;
        numerator *= 2;
        denominator *= 2;
        shift = in - out;
    }

    Index scaled(Index output) const { return std::max<Index>(output * numerator + shift, 0); }

    double weight(Index output, Index input) const {
        const Index low = scaled(output) / denominator;
        const Index past = blends && low + 1 < in ? scaled(output) % denominator : 0;
        if (input != low && input != low + 1) return 0;
        return static_cast<double>(input == low ? denominator - past : past) / static_cast<double>(denominator);
    }

    /// Calls visit(other, weight) for the inputs of an output or, backward, for the outputs of an input.
    template <class Visit>
    void forEachPartnerOf(Index own, bool isBackward, Visit visit) const {
        Index first = scaled(own) / denominator;
        Index end = std::min(first + 2, in);
        if (isBackward) {
            first = numerator == 0 || own == 0 ? 0 : std::max<Index>((own - 1) * denominator - shift, 0) / numerator;
            end = numerator == 0 ? out
                                 : std::min(std::max<Index>((own + 1) * denominator - shift, 0) / numerator + 1, out);
        }
        for (Index other = first; other < end; ++other) {
            const double share = isBackward ? weight(other, own) : weight(own, other);
            if (share != 0) visit(other, share);
        }
    }

    Index in;
    Index out;
    Index numerator;
    Index denominator;
    Index shift = 0;
    bool blends;
};

/// A resize, or its gradient.
struct Resize {
    Resize(const Geometry& g, Resampling rule, bool backward)
        : y(g.height, g.outHeight, rule), x(g.width, g.outWidth, rule), isBackward(backward) {}

    /// Calls visit(sourceRow, weight) for the rows whose weighted sum is `row`.
    template <class Visit>
    void forEachTermOf(Index row, Visit visit) const {
        const auto [height, sourceHeight] = isBackward ? std::pair(y.in, y.out) : std::pair(y.out, y.in);
        const auto [width, sourceWidth] = isBackward ? std::pair(x.in, x.out) : std::pair(x.out, x.in);
        const Index firstLine = row / (height * width) * sourceHeight;
        y.forEachPartnerOf(row / width % height, isBackward,
                           [&, own = row % width, pitch = sourceWidth](Index line, double down) {
                               x.forEachPartnerOf(own, isBackward, [&](Index place, double across) {
                                   visit((firstLine + line) * pitch + place, down * across);
                               });
                           });
    }

    ResizeAxis y;
    ResizeAxis x;
    bool isBackward;
};

}  // namespace tensordyno
