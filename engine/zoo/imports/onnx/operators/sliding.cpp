// Windows, and pools.
#include "engine/zoo/imports/onnx/operators/sliding.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensordyno::onnx_import {
namespace {

std::string_view paddingRule(const Call& call) {
    return call.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
}

struct Pool {
    Slides slides;
    Shape beyond;  ///< what ceil_mode adds after the padding, and never counts

    explicit Pool(const Call& call) {
        const Array& x = call[0];
        require(x.rank() > 2 && call.has("kernel_shape"), "it needs images and a kernel_shape");
        slides = slidesOf(call, call.sizes("kernel_shape", x.rank() - 2, 1));
        for (std::size_t axis = 0; axis < slides.size(); ++axis) {
            Slide& slide = slides[axis];
            const Index size = x.shape[axis + 2];
            const Index spare = size + slide.before + slide.after - slide.span();
            const Index lastStart = roundUp(std::max<Index>(spare, 0), slide.stride);
            beyond.push_back(call.flag("ceil_mode") && lastStart < size + slide.before ? lastStart - spare : 0);
            slide.after += beyond.back();
        }
    }

    bool suitsKernels() const {
        return slides.size() <= 2 && std::ranges::all_of(slides, [](const Slide& slide) {
                   return slide.dilation == 1 && std::max(slide.before, slide.after) < slide.size;
               });
    }

    /// Their weights are those of a mean.
    Taps tapsAlong(std::size_t axis, Index size, bool countsPadding) const {
        const Slide& slide = slides[axis];
        requireListable(static_cast<double>(slide.outputsOf(size)), static_cast<double>(slide.size));
        Taps taps(slide.outputsOf(size));
        for (Index output = 0; output < std::ssize(taps); ++output) {
            double counted = 0;
            for (Index tap = 0; tap < slide.size; ++tap) {
                const Index source = output * slide.stride - slide.before + tap * slide.dilation;
                const bool isInside = source >= 0 && source < size;
                if (isInside) taps[output].push_back({source});
                if (isInside || (countsPadding && source < size + slide.after - beyond[axis])) ++counted;
            }
            for (Tap& tap : taps[output]) tap.weight = 1 / counted;
            if (taps[output].empty() && countsPadding) taps[output].emplace_back();
        }
        return taps;
    }
};

Array maximumPool(const Call& call) {
    const Pool pool(call);
    Array x = call[0];
    if (pool.suitsKernels()) return fromImages(maxPool(imagesOf(x), windowOf(pool.slides)), x);
    for (std::size_t axis = 2; axis < x.rank(); ++axis)
        x = maxima(x, axis, pool.tapsAlong(axis - 2, x.shape[axis], false));
    return x;
}

/// Our kernels leave the padding out of a mean. This is the factor that counts it.
Array shareInside(const Pool& pool, const Array& x) {
    std::vector<double> shares{1};
    Shape shape;
    for (std::size_t axis = 2; axis < x.rank(); ++axis) {
        const Taps taps = pool.tapsAlong(axis - 2, x.shape[axis], true);
        requireListable(static_cast<double>(shares.size() * taps.size()), 1);
        shape.push_back(std::ssize(taps));
        for (const double outer : std::exchange(shares, {})) {
            for (const std::vector<Tap>& own : taps)
                shares.push_back(outer * own[0].weight * static_cast<double>(own.size()));
        }
    }
    return listed(x.graph(), shape, x.element, shares);
}

Array meanPool(const Call& call) {
    const Pool pool(call);
    const auto isPadded = [](const Slide& slide) { return slide.before + slide.after > 0; };
    const bool countsPadding = call.flag("count_include_pad") && std::ranges::any_of(pool.slides, isPadded);
    Array x = call[0];
    if (pool.suitsKernels()) {
        const Array means = fromImages(averagePool(imagesOf(x), windowOf(pool.slides)), x);
        return countsPadding ? means * shareInside(pool, x) : means;
    }
    for (std::size_t axis = 2; axis < x.rank(); ++axis)
        x = weightedSums(x, axis, pool.tapsAlong(axis - 2, x.shape[axis], countsPadding));
    return x;
}

}  // namespace

Index Slide::outputsOf(Index input) const {
    if (input + before + after < span())
        throw std::invalid_argument(fmt::format("its window of {} does not fit a side of {}", span(), input));
    return (input + before + after - span()) / stride + 1;
}

Slides statedSlides(const Call& call, const Shape& sizes) {
    const std::size_t count = sizes.size();
    const Shape strides = call.sizes("strides", count, 1);
    const Shape dilations = call.sizes("dilations", count, 1);
    const Shape pads = call.sizes("pads", 2 * count, 0);
    Slides slides;
    for (std::size_t axis = 0; axis < count; ++axis)
        slides.push_back(
            {sizes[axis], strides[axis], sizes[axis] == 1 ? 1 : dilations[axis], pads[axis], pads[count + axis]});
    return slides;
}

void spreadPadding(const Call& call, Index total, Slide& slide) {
    slide.before = paddingRule(call) == "SAME_UPPER" ? total / 2 : total - total / 2;
    slide.after = total - slide.before;
}

Slides slidesOf(const Call& call, const Shape& sizes) {
    Slides slides = statedSlides(call, sizes);
    if (!paddingRule(call).starts_with("SAME")) return slides;
    for (std::size_t axis = 0; axis < slides.size(); ++axis) {
        Slide& slide = slides[axis];
        const Index size = call[0].shape[axis + 2];
        spreadPadding(call, std::max<Index>(roundUp(size, slide.stride) - slide.stride + slide.span() - size, 0),
                      slide);
    }
    return slides;
}

Window windowOf(const Slides& slides) {
    const Slide& y = slides.at(0);
    const Slide x = slides.size() > 1 ? slides[1] : Slide();
    return {y.size, x.size, y.stride, x.stride, y.before, x.before, y.after, x.after, y.dilation, x.dilation};
}

Converters windowConverters() {
    return {
        {"AveragePool", single(meanPool)},
        {"Conv", single(convolution)},
        {"ConvTranspose", single(transposedConvolution)},
        {"MaxPool", single(maximumPool)},
    };
}

}  // namespace tensordyno::onnx_import
