// Convolutions. The forms that our kernels lack are rearranged into those that they have.
#include <algorithm>

#include "engine/formats/onnx/level_products.h"
#include "engine/formats/onnx/operators/sliding.h"

namespace tensordyno::onnx_import {
namespace {

/// Filters are [outputs, inputs of a group, ...].
struct Convolution {
    Array x;
    Array filters;
    Slides slides;
    Index groups = 1;

    bool isDepthwise() const { return groups > 1 && groups == x.shape[1]; }

    Window groupedWindow() const {
        Window window = windowOf(slides);
        window.groups = groups;
        return window;
    }
};

Array convolved(Convolution c);

/// The axis becomes [size / count, count].
Array parted(const Array& x, std::size_t axis, Index count) {
    Shape shape = x.shape;
    shape[axis] /= count;
    shape.insert(shape.begin() + static_cast<Index>(axis) + 1, count);
    return reshaped(x, shape);
}

/// The axis and the next become one.
Array fused(const Array& x, std::size_t axis) {
    Shape shape = x.shape;
    shape[axis] *= shape[axis + 1];
    shape.erase(shape.begin() + static_cast<Index>(axis) + 1);
    return reshaped(x, shape);
}

Array paddedAlong(const Array& x, std::size_t axis, Index before, Index after) {
    Shape starts(x.rank());
    Shape ends(x.rank());
    starts[axis] = before;
    ends[axis] = after;
    return padded(x, starts, ends);
}

/// The pixels that a dilated window joins form images of their own, in which it is not dilated.
Array byInterleavedImages(Convolution c, std::size_t axis) {
    const Slide slide = std::exchange(c.slides[axis - 2], {.size = c.slides[axis - 2].size});
    const Index size = c.x.shape[axis];
    const Index outputs = slide.outputsOf(size);
    const Index wide = roundUp(size + slide.before + slide.after, slide.dilation);
    const Array apart = parted(paddedAlong(c.x, axis, slide.before, wide - size - slide.before), axis, slide.dilation);
    c.x = fused(moved(apart, axis + 1, 1), 0);
    const Array whole = fused(moved(parted(convolved(c), 0, slide.dilation), 1, axis + 1), axis);
    return sliced(whole, axis, 0, outputs, slide.stride);
}

/// The frames under the window become channels, and the output's frames become images.
Array frameByFrame(Convolution c) {
    const Slide slide = c.slides.front();
    c.slides.erase(c.slides.begin());
    const Index frames = slide.outputsOf(c.x.shape[2]);
    const Array wide = parted(paddedAlong(c.x, 2, slide.before, slide.after), 1, c.x.shape[1] / c.groups);
    Arrays taps;
    for (Index tap = 0; tap < slide.size; ++tap)
        taps.push_back(sliced(wide, 3, tap * slide.dilation, frames, slide.stride));
    c.x = fused(moved(fused(joined(taps, 2), 1), 2, 1), 0);
    c.filters = fused(moved(c.filters, 2, 1), 1);
    return moved(parted(convolved(c), 0, frames), 1, 2);
}

Array depthwiseOf(const Convolution& c) {
    const Window window = windowOf(c.slides);
    const Index outputs = c.filters.shape[0];
    Shape repeated = parted(c.x, 1, 1).shape;
    repeated[2] = outputs / c.groups;
    const Value x = imagesOf(fused(expanded(parted(c.x, 1, 1), repeated), 1));
    const Value filters = nodeOf(moved(c.filters, 0, c.filters.rank() - 1), {window.height, window.width, outputs});
    return fromImages(depthwise(x, filters, window), c.x);
}

Array convolved(Convolution c) {
    if (c.slides.size() > 2) return frameByFrame(c);
    const bool isStrided = std::ranges::any_of(c.slides, [](const Slide& slide) { return slide.stride > 1; });
    for (std::size_t axis = 0; axis < c.slides.size(); ++axis) {
        if (c.slides[axis].dilation > 1 && (isStrided || c.isDepthwise())) return byInterleavedImages(c, axis + 2);
    }
    if (c.isDepthwise()) return depthwiseOf(c);
    const Value x = imagesOf(c.x);
    return fromImages(conv(x, imagesOf(c.filters), c.groupedWindow()), c.x);
}

/// As an ordinary convolution, of an input with zeros between its pixels.
Array transposedWithZeros(Convolution c, const Shape& sizes) {
    c.filters = fused(moved(parted(c.filters, 0, c.x.shape[1] / c.groups), 2, 1), 0);
    for (std::size_t axis = 2; axis < c.x.rank(); ++axis) {
        Slide& slide = c.slides[axis - 2];
        const Array spaced = fused(paddedAlong(parted(c.x, axis, 1), axis + 1, 0, slide.stride - 1), axis);
        const Index before = slide.span() - 1 - slide.before;
        c.x = paddedAlong(spaced, axis, before, sizes[axis - 2] + slide.span() - 1 - before - spaced.shape[axis]);
        c.filters = sliced(c.filters, axis, slide.size - 1, slide.size, -1);
        slide = {.size = slide.size, .dilation = slide.dilation};
    }
    return convolved(c);
}

Array transposedOf(const Convolution& c, const Shape& sizes) {
    bool suitsKernels = c.slides.size() <= 2 && !c.isDepthwise();
    for (std::size_t axis = 0; axis < c.slides.size(); ++axis) {
        const Slide& slide = c.slides[axis];
        suitsKernels = suitsKernels && slide.dilation == 1 && std::min(slide.before, slide.after) >= 0 &&
                       slide.outputsOf(sizes[axis]) == c.x.shape[axis + 2];
    }
    if (!suitsKernels) return transposedWithZeros(c, sizes);
    const Value x = imagesOf(c.x);
    const Shape shape{c.x.shape[0], sizes[0], sizes.size() > 1 ? sizes[1] : 1, c.filters.shape[1] * c.groups};
    return fromImages(apply(Op::convDataGradient, {x, imagesOf(c.filters)}, shape, {.window = c.groupedWindow()}), c.x);
}

/// Without its slides.
Convolution operandsOf(const Call& call, std::size_t inputAxis) {
    Convolution c{call[0], call[1], {}, call.integer("group", 1)};
    require(c.x.rank() > 2 && c.x.rank() <= 5, "it works on from one to three axes");
    const Shape& filters = c.filters.shape;
    requireShapes(c.filters.rank() == c.x.rank() && c.x.count() > 0 && c.filters.count() > 0 && c.groups > 0 &&
                      filters[0] % c.groups == 0 &&
                      filters[inputAxis] * (inputAxis == 1 ? c.groups : 1) == c.x.shape[1],
                  Op::conv, c.x.shape, filters);
    return c;
}

Shape sizesOf(const Convolution& c) { return {c.filters.shape.begin() + 2, c.filters.shape.end()}; }

Array withBias(const Call& call, const Array& y) {
    if (!call.has(2)) return y;
    Shape shape(y.rank() - 1, 1);
    shape[0] = y.shape[1];
    return y + reshaped(call[2], shape);
}

}  // namespace

Array convolution(const Call& call) {
    Convolution c = operandsOf(call, 1);
    c.slides = slidesOf(call, sizesOf(c));
    require(!call.has(2) || call[2].count() == c.filters.shape[0], "its bias needs a value for each filter");
    const auto apply = [&](const Array& x, const Array& filters) {
        return convolved({x, filters, c.slides, c.groups});
    };
    const bool pads = std::ranges::any_of(c.slides, [](const Slide& slide) { return slide.before + slide.after > 0; });
    const std::optional<Array> ofLevels = productOfLevels({c.x, c.filters, apply, call.optional(2), c.groups, pads});
    return ofLevels ? *ofLevels : withBias(call, convolved(c));
}

Array transposedConvolution(const Call& call) {
    Convolution c = operandsOf(call, 0);
    c.slides = statedSlides(call, sizesOf(c));
    const std::size_t count = c.slides.size();
    const bool keepsScale = call.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}).starts_with("SAME");
    const Shape extra = call.sizes("output_padding", count, 0);
    Shape sizes = call.sizes("output_shape", count, 1);
    for (std::size_t axis = 0; axis < count; ++axis) {
        Slide& slide = c.slides[axis];
        const Index input = c.x.shape[axis + 2];
        const Index reach = (input - 1) * slide.stride + slide.span() + extra[axis];
        if (!call.has("output_shape"))
            sizes[axis] = keepsScale ? input * slide.stride : reach - slide.before - slide.after;
        if (call.has("output_shape") || keepsScale) spreadPadding(call, std::max<Index>(reach - sizes[axis], 0), slide);
        require(sizes[axis] > 0, "its padding leaves no output");
    }
    return withBias(call, transposedOf(c, sizes));
}

}  // namespace tensordyno::onnx_import
