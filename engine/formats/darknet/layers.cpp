#include "engine/formats/darknet/layers.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/formats/darknet/activations.h"

namespace tensordyno::darknet {

Index Layer::numberOf(const std::string& key, Index reference) const {
    const Index own = std::ssize(earlierOutputs);
    const Index number = reference < 0 ? own + reference : reference;
    if (number >= 0 && number < own) return number;
    throw LineError(section.find(key)->line,
                    fmt::format("layer {} refers to layer {}, which does not come before it", own, number));
}

Value Layer::activated(Value x) const { return activators().at(section.word("activation", "linear")).apply(x); }

std::string nameOfLayer(Index number) { return fmt::format("layer{}", number); }

Value flattened(Value x) {
    const Shape shape = x.shape();
    return take(x, Strides::of(shape).transpose({0, 3, 1, 2}), {shape[0], 1, 1, elementsOf(shape) / shape[0]});
}

Strides everyNth(const Shape& map, Index strideY, Index strideX, const Shape& like) {
    Strides strides = Strides::of(map).slice(1, 0, like[1]).slice(2, 0, like[2]);
    strides.steps[1] *= std::min(strideY, map[1]);  // a longer stride is never taken, and could overflow
    strides.steps[2] *= std::min(strideX, map[2]);
    return strides;
}

Window windowOf(const Section& section, Index size, Index totalPadding, Index dilation) {
    const Index stride = section.count("stride", 1, 1);
    const Index before = totalPadding / 2;
    const Index after = totalPadding - before;
    return {size,
            size,
            section.count("stride_y", 1, stride),
            section.count("stride_x", 1, stride),
            before,
            before,
            after,
            after,
            dilation,
            dilation};
}

Value antialiased(const Layer& layer, const Window& window, const std::function<Value(const Window&)>& slide) {
    const Index kind = layer.section.count("antialiasing", 0, 0);
    if (kind == 0) return slide(window);
    Window dense = window;
    dense.strideY = dense.strideX = 1;
    const Value sharp = slide(dense);

    const Index size = kind == 2 ? 2 : 3;
    const Index padding = size - 2;
    const auto along = [=](Index tap) { return size == 2 || tap == 1 ? 0.5 : 0.25; };
    const Value blur =
        layer.net.own(Op::state, "blur", {size, size, sharp.channels()},
                      {.given = [=](Index tap, Index) { return along(tap / size) * along(tap % size); }});
    layer.net.graph().scope.counted = false;  // as in Darknet's total
    return depthwise(sharp, blur, {size, size, window.strideY, window.strideX, padding, padding, padding, padding});
}

}  // namespace tensordyno::darknet
