// The sections that pool, resize or rearrange one map.
#include <fmt/core.h>

#include <algorithm>

#include "engine/formats/darknet/layers.h"

namespace tensordyno::darknet {
namespace {

Window poolWindowOf(const Section& section) {
    const Index size = section.count("size", 1, section.count("stride", 1, 1));
    const Window window = windowOf(section, size, section.count("padding", 0, size - 1));
    if (window.padBottom >= size) throw std::invalid_argument("its padding exceeds its window");
    return window;
}

/// Each of the result's channels is the maximum of those that lie `channels` apart.
Value maximumInDepth(Value x, Index channels) {
    const Shape in = x.shape();
    if (in[3] % channels != 0)
        throw std::invalid_argument(fmt::format("out_channels={} does not divide its {} channels", channels, in[3]));
    const Index depth = in[3] / channels;
    return reshape(maxPool(reshape(x, {in[0], in[1] * in[2], depth, channels}), {1, depth}),
                   {in[0], in[1], in[2], channels});
}

/// The inverse of flattened.
Value unflattened(Value x, const Shape& shape) {
    return take(x, Strides::of({shape[0], shape[3], shape[1], shape[2]}).transpose({0, 2, 3, 1}));
}

void requireBlocksOfChannels(Index channels, Index stride) {
    if (channels % (stride * stride) != 0)
        throw std::invalid_argument(fmt::format("{} channels are no multiple of its stride's square", channels));
}

Shape deeperShape(const Shape& in, Index stride) {
    if (in[1] % stride != 0 || in[2] % stride != 0)
        throw std::invalid_argument(fmt::format("a stride of {} does not divide a {}x{} map", stride, in[1], in[2]));
    return {in[0], in[1] / stride, in[2] / stride, in[3] * stride * stride};
}

Shape widerShape(const Shape& in, Index stride) {
    requireBlocksOfChannels(in[3], stride);
    return {in[0], in[1] * stride, in[2] * stride, in[3] / (stride * stride)};
}

/// The order in which YOLOv2 reads a flattened map. It takes the map for one with longer sides and fewer channels, so
/// its blocks are not neighbouring pixels.
Strides scrambledOrder(const Shape& map, Index stride) {
    requireBlocksOfChannels(map[3], stride);
    const Index rows = map[3] / (stride * stride) * map[1];
    return Strides::of({map[0], rows, stride, map[2], stride}).transpose({0, 2, 4, 1, 3});
}

/// Flattened, with zeros after it. pjreddie's networks for Go add the move of passing so.
Value extended(Value x, Index extra) {
    const Value flat = flattened(x);
    const Shape shape{x.shape()[0], 1, 1, flat.channels() + extra};
    return put(flat, Strides::of(shape).slice(3, 0, flat.channels()), shape);
}

}  // namespace

Value maximumPool(const Layer& layer) {
    if (layer.section.count("maxpool_depth", 0, 0) != 0)
        return maximumInDepth(layer.input, layer.section.count("out_channels", 1, 1));
    return antialiased(layer, poolWindowOf(layer.section),
                       [&](const Window& window) { return maxPool(layer.input, window); });
}

Value localMean(const Layer& layer) { return averagePool(layer.input, poolWindowOf(layer.section)); }

Value globalMean(const Layer& layer) {
    return meanRows(layer.input, {layer.input.shape()[0], 1, 1, layer.input.channels()});
}

Value upsample(const Layer& layer) {
    constexpr Index longestSide = 1 << 15;
    const Shape shape = layer.input.shape();
    const Index stride = layer.section.count("stride", 1, 2);
    if (std::max(shape[1], shape[2]) * stride > longestSide)
        throw std::invalid_argument("its output is absurdly large");
    return resize(layer.input, shape[1] * stride, shape[2] * stride, Resampling::nearest) *
           static_cast<float>(layer.section.real("scale", 1));
}

/// The centre, in training too: where Darknet then crops at random, it augments the data.
Value crop(const Layer& layer) {
    const Shape in = layer.input.shape();
    const Index height = layer.section.count("crop_height", 1, 1);
    const Index width = layer.section.count("crop_width", 1, 1);
    if (height > in[1] || width > in[2])
        throw std::invalid_argument(fmt::format("a {}x{} crop does not fit a {}x{} map", height, width, in[1], in[2]));
    const Value centre =
        take(layer.input, Strides::of(in).slice(1, (in[1] - height) / 2, height).slice(2, (in[2] - width) / 2, width));
    return layer.section.count("noadjust", 0, 0) != 0 ? centre : centre * 2 + -1;
}

Value reorg(const Layer& layer) {
    const Value x = layer.input;
    if (const Index extra = layer.section.count("extra", 0, 0); extra > 0) return extended(x, extra);
    const Index stride = layer.section.count("stride", 1, 1);
    if (layer.section.count("reverse", 0, 0) != 0) {
        requireBlocksOfChannels(x.channels(), stride);
        return depthToSpace(x, stride);
    }
    const Shape out = deeperShape(x.shape(), stride);
    const Value flat = flattened(x);
    return unflattened(take(flat, scrambledOrder(x.shape(), stride), flat.shape()), out);
}

/// It turns blocks of pixels into channels. Here it is the reverse that scrambles.
Value reorg3d(const Layer& layer) {
    const Shape in = layer.input.shape();
    const Index stride = layer.section.count("stride", 1, 1);
    if (layer.section.count("reverse", 0, 0) != 0) {
        const Shape out = widerShape(in, stride);
        const Value flat = flattened(layer.input);
        return unflattened(put(flat, scrambledOrder(out, stride), flat.shape()), out);
    }
    const Shape out = deeperShape(in, stride);
    return take(layer.input, Strides::of({out[0] * out[1], stride, out[2], stride * in[3]}).transpose({0, 2, 1, 3}),
                out);
}

Value dropOut(const Layer& layer) {
    const double keep = 1 - layer.section.real("probability", 0.2);
    if (keep <= 0 || keep > 1) throw std::invalid_argument("its probability must be from 0 to below 1");
    return layer.net.dropped(layer.input, keep);
}

}  // namespace tensordyno::darknet
