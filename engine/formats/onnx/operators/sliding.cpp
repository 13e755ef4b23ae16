// Windows, and pools.
#include "engine/formats/onnx/operators/sliding.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensordyno::onnx_import {
namespace {

std::string_view paddingRule(const Call& call) {
    return call.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
}

struct Pool {
    Slides slides;
    Shape beyond;  ///< what ceil_mode adds after the padding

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
                // Frameworks never count what ceil_mode adds. They have no dilated mean, where ONNX's tests do.
                const bool isPadding = source < size + slide.after - beyond[axis] || slide.dilation > 1;
                if (isInside || (countsPadding && isPadding)) ++counted;
            }
            for (Tap& tap : taps[output]) tap.weight = 1 / counted;
            if (taps[output].empty() && countsPadding) taps[output].emplace_back();
        }
        return taps;
    }
};

/// Where each maximum lies in the flattened input.
Array placesOfMaxima(const Call& call, const Pool& pool, Value largest) {
    const Array& x = call[0];
    require(x.count() <= mostListed, "its input is too large for its indices to be exact");
    const Window window = windowOf(pool.slides);
    const Array taps =
        as(Element::int64, fromImages(apply(Op::maxPoolIndex, {imagesOf(x)}, largest.shape(), {.window = window}), x));
    const auto width = static_cast<double>(window.width);
    const Array rows = mapped(taps, [&](Value tap) { return floor((tap + 0.5) * (1 / width)); });
    const std::array offsets{rows, taps - rows * width};
    const auto numbers = [&](std::size_t axis, Index step) {
        return counting(call.graph, taps.shape[axis], x.rank() - axis) * static_cast<double>(step);
    };
    Array places = (numbers(0, x.shape[1]) + numbers(1, 1)) * static_cast<double>(x.countBetween(2, x.rank()));
    for (std::size_t axis = 2; axis < x.rank(); ++axis) {
        const Slide& slide = pool.slides[axis - 2];
        const Index step = call.flag("storage_order") ? x.countBetween(2, axis) : x.countBetween(axis + 1, x.rank());
        places = places + (offsets.at(axis - 2) + numbers(axis, slide.stride) + static_cast<double>(-slide.before)) *
                              static_cast<double>(step);
    }
    return places;
}

Arrays maximumPool(const Call& call) {
    const Pool pool(call);
    Array x = call[0];
    if (pool.suitsKernels()) {
        const Value largest = maxPool(imagesOf(x), windowOf(pool.slides));
        Arrays outputs{fromImages(largest, x)};
        if (call.wants(1)) outputs.push_back(placesOfMaxima(call, pool, largest));
        return outputs;
    }
    for (std::size_t axis = 2; axis < x.rank(); ++axis)
        x = maxima(x, axis, pool.tapsAlong(axis - 2, x.shape[axis], false));
    return {x};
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
        {"MaxPool", maximumPool},
    };
}

}  // namespace tensordyno::onnx_import
