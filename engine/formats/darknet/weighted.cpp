// The sections that have weights.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/darknet/activations.h"
#include "engine/formats/darknet/layers.h"
#include "engine/formats/files.h"

namespace tensordyno::darknet {
namespace {

const Activator& activatorOf(const Section& section) { return activators().at(section.word("activation", "logistic")); }

bool normalises(const Section& section) {
    return section.count("batch_normalize", 0, 0) != 0 || section.count("cbn", 0, 0) != 0;
}

/// Weights that keep their input's variance through the activation. A batch norm applies the layer's gain itself.
Fill fillOf(const Layer& layer, Index fanIn) {
    const double gain =
        (activatorOf(layer.section).halvesVariance ? std::sqrt(2) : 1) * (normalises(layer.section) ? 1 : layer.gain);
    return {.deviation = gain / std::sqrt(static_cast<double>(fanIn))};
}

/// The layer at the end of a chain of share_index, if there is one.
std::optional<Index> lenderOf(const Layer& layer) {
    std::optional<Index> lender;
    for (const Section* borrower = &layer.section; borrower->find("share_index") != nullptr;) {
        const Index reference = borrower->integers("share_index").front();
        lender = layer.numberOf("share_index", lender && reference < 0 ? *lender + reference : reference);
        borrower = &layer.earlierSections[*lender];
    }
    return lender;
}

Value borrowed(const Layer& layer, Index lender, const std::string& role, const Shape& shape) {
    Graph& graph = layer.net.graph();
    const std::optional<NodeId> id = graph.findSource(nameOfLayer(lender) + "." + role);
    if (id && graph[*id].shape == shape) return {&graph, *id};
    throw std::invalid_argument(fmt::format("it cannot share the weights of layer {}, which has no {} of {}", lender,
                                            role, describeShape(shape)));
}

/// The batch norm or the bias.
Value offset(const Layer& layer, Value y, std::optional<Index> lender) {
    Net& net = layer.net;
    if (!lender) return normalises(layer.section) ? net.normalise(y, layer.gain) : y + net.bias("bias", y.channels());
    const auto shared = [&](const std::string& role) { return borrowed(layer, *lender, role, {y.channels()}); };
    if (!normalises(layer.section)) return y + shared("bias");
    // A pass can update the running statistics only once, so that is left to the lender.
    const bool trains = net.dropsOut();
    const Moments moments = trains ? batchMoments(y) : Moments{shared("mean"), shared("variance")};
    return batchNorm(y, shared("scale"), shared("shift"), moments, NormStyle().epsilon);
}

/// For each place of the window, the channels of all its taps. Its padding is the same on all sides.
Value patchesOf(Value x, const Window& window) {
    constexpr Index largestSize = 32;  // each tap is a copy of the map
    if (window.height > largestSize)
        throw std::invalid_argument(fmt::format("its size can be at most {}", largestSize));
    const Shape in = x.shape();
    const Index padding = window.padTop;
    const Shape wide{in[0], in[1] + 2 * padding, in[2] + 2 * padding, in[3]};
    requireAtMost(wide, x.graph->limits.elements);
    const Value padded = put(x, Strides::of(wide).slice(1, padding, in[1]).slice(2, padding, in[2]), wide);
    Strides places = everyNth(wide, window.strideY, window.strideX, windowOutput(in, window, in[3]));
    std::vector<Value> taps;
    for (Index tap = 0; tap < window.taps(); ++tap) {
        places.start =
            (tap / window.width * window.dilationY * wide[2] + tap % window.width * window.dilationX) * in[3];
        taps.push_back(take(padded, places));
    }
    return taps.size() == 1 ? taps[0] : concat(taps);
}

/// The graph's convolution cannot both dilate and stride, so then the taps are gathered first.
Value convolved(Value x, Value filters, Window window, Index groups) {
    window.groups = groups;
    if (!window.isDilated() || window.strideY * window.strideX == 1) return conv(x, filters, window);
    const Value byTap = patchesOf(x, window);
    const Shape shape = byTap.shape();
    const Strides parts = Strides::of({rowsOf(shape), window.taps(), groups, filters.channels()});
    return conv(take(byTap, parts.transpose({0, 2, 1, 3}), shape),
                reshape(filters, {filters.shape()[0], 1, 1, byTap.channels() / groups}), {.groups = groups});
}

Value filtered(const Layer& layer, const Window& window, Index filters, Index groups, std::optional<Index> lender) {
    const Value x = layer.input;
    if (x.channels() % groups != 0 || filters % groups != 0) {
        throw std::invalid_argument(
            fmt::format("{} groups do not divide its {} channels and {} filters", groups, x.channels(), filters));
    }
    const bool isDepthwise = groups > 1 && groups == filters && groups == x.channels() && !window.isDilated();
    const Shape shape = isDepthwise ? Shape{window.height, window.width, filters}
                                    : Shape{filters, window.height, window.width, x.channels() / groups};
    requireAtMost(shape, layer.net.graph().limits.elements);
    const Value weights =
        lender ? borrowed(layer, *lender, "weight", shape)
               : layer.net.own(Op::parameter, "weight", shape, fillOf(layer, elementsOf(shape) / filters), true);
    const Value y = isDepthwise ? depthwise(x, weights, window) : convolved(x, weights, window, groups);
    return activatorOf(layer.section).apply(offset(layer, y, lender));
}

Window localWindowOf(const Section& section) {
    const Index size = section.count("size", 1, 1);
    const Index stride = section.count("stride", 1, 1);
    const Index pad = section.count("pad", 0, 0);
    if (pad != 0 && size != 2 * pad + 1)  // otherwise Darknet's windows do not match its output
        throw std::invalid_argument(fmt::format("pad={} needs size={}", pad, 2 * pad + 1));
    return {size, size, stride, stride, pad, pad, pad, pad};
}

}  // namespace

Value convolutional(const Layer& layer) {
    const Section& section = layer.section;
    const Index size = section.count("size", 1, 1);
    const Index dilation = size > 1 ? section.count("dilation", 1, 1) : 1;
    const Index padding = section.count("pad", 0, 0) != 0 ? size / 2 : section.count("padding", 0, 0);
    return antialiased(layer, windowOf(section, size, 2 * padding * dilation, dilation), [&](const Window& window) {
        return filtered(layer, window, section.count("filters", 1, 1), section.count("groups", 1, 1), lenderOf(layer));
    });
}

Value connected(const Layer& layer) {
    layer.net.graph().scope.counted = false;  // as in Darknet's total
    const Shape shape = layer.input.shape();
    return filtered(layer, {shape[1], shape[2]}, layer.section.count("output", 1, 1), 1, std::nullopt);
}

/// A convolution with other filters and biases in each place: one product of matrices for each.
Value locallyConnected(const Layer& layer) {
    Net& net = layer.net;
    net.graph().scope.counted = false;  // as in Darknet's total
    const Index filters = layer.section.count("filters", 1, 1);
    const Value patches = patchesOf(layer.input, localWindowOf(layer.section));
    const Shape in = patches.shape();
    const Index places = in[1] * in[2];
    const Shape shape{places, filters, in[3]};
    requireAtMost(shape, net.graph().limits.elements);
    const Value weights = net.own(Op::parameter, "weight", shape, fillOf(layer, in[3]), true);
    const Value biases = net.own(Op::parameter, "bias", {in[1], in[2], filters}, {.deviation = smallDeviation}, true);
    const Value byPlace = take(patches, Strides::of({in[0], places, in[3]}).transpose({1, 0, 2}));
    const Value products = matmul(byPlace, weights, Transposed::second);
    const Value y = take(products, Strides::of(products.shape()).transpose({1, 0, 2}), {in[0], in[1], in[2], filters});
    return activatorOf(layer.section).apply(y + biases);
}

Value normalisation(const Layer& layer) { return layer.net.normalise(layer.input, layer.gain); }

/// Learned values, which are the same for every image.
Value implicit(const Layer& layer) {
    const Section& section = layer.section;
    Shape shape{1, section.count("atoms", 1, 1), 1, section.count("filters", 1, 128)};
    const Fill fill{section.real("mean", 0), std::abs(section.real("std", 0.2)) / std::sqrt(3)};  // std is a bound
    const Value values = layer.net.own(Op::parameter, "weight", shape, fill);
    shape[0] = layer.input.shape()[0];
    return broadcast(values, shape);
}

}  // namespace tensordyno::darknet
