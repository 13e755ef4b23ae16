// The sections that read earlier layers.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/formats/darknet/layers.h"
#include "engine/formats/files.h"

namespace tensordyno::darknet {
namespace {

/// What a shortcut adds to a map of that shape: the channels that both have. As in pjreddie's Darknet, a larger map is
/// sampled and a smaller one is spread out, by the ratio of the sides rounded down.
Value aligned(Value x, const Shape& shape) {
    const Shape own = x.shape();
    const Index sampling = own[2] / shape[2];
    const Index spreading = shape[2] / own[2];
    if (sampling != own[1] / shape[1] || spreading != shape[1] / own[1]) {
        throw std::invalid_argument(fmt::format("the sides of a {}x{} and a {}x{} map are not in one ratio", own[1],
                                                own[2], shape[1], shape[2]));
    }
    const Shape& smaller = sampling > 0 ? shape : own;
    const Index channels = std::min(own[3], shape[3]);
    const auto sharedPart = [&](const Shape& map, Index ratio) {
        const Index stride = std::max<Index>(ratio, 1);
        return everyNth(map, stride, stride, smaller).slice(3, 0, channels);
    };
    return put(take(x, sharedPart(own, sampling)), sharedPart(shape, spreading), shape);
}

Value sumOf(const std::vector<Value>& terms) { return std::accumulate(terms.begin() + 1, terms.end(), terms[0]); }

[[noreturn]] void refuseChoice(const Section& section, const std::string& key, std::string_view choices) {
    const Setting& setting = *section.find(key);
    throw LineError(setting.line, fmt::format("{} must be {}, not '{}'", key, choices, printable(setting.value)));
}

std::vector<Value> normalised(const Section& section, std::vector<Value> weights) {
    constexpr double epsilon = 1e-4;
    const std::string rule = section.word("weights_normalization", "none");
    if (rule == "none") return weights;
    if (rule == "softmax") {
        const auto larger = [](Value a, Value b) { return a + relu(b - a); };
        const Value largest = std::accumulate(weights.begin() + 1, weights.end(), weights[0], larger);
        for (Value& weight : weights) weight = exp(weight - largest);
    } else if (rule == "relu" || rule == "avg_relu") {
        for (Value& weight : weights) weight = relu(weight);
    } else {
        refuseChoice(section, "weights_normalization", "none, relu or softmax");
    }
    const Value total = sumOf(weights) + epsilon;
    for (Value& weight : weights) weight = weight / total;
    return weights;
}

std::vector<Value> weighed(const Layer& layer, std::vector<Value> terms) {
    const std::string type = layer.section.word("weights_type", "none");
    if (type == "none") return terms;
    if (type != "per_channel" && type != "per_feature" && type != "per_layer")
        refuseChoice(layer.section, "weights_type", "none, per_feature or per_channel");
    const Shape shape{type == "per_channel" ? layer.input.channels() : 1};
    std::vector<Value> weights;
    weights.reserve(terms.size());
    for (std::size_t term = 0; term < terms.size(); ++term)
        weights.push_back(layer.net.own(Op::parameter, fmt::format("weight{}", term), shape, {1, smallDeviation}));
    std::ranges::transform(terms, normalised(layer.section, weights), terms.begin(), std::multiplies());
    return terms;
}

Value sourceOf(const Layer& layer) { return layer.earlier("from", layer.section.integers("from").front()); }

Value scaled(const Layer& layer, Value x, const Shape& factors) {
    if (layer.input.shape() == factors) return layer.activated(x * layer.input);
    throw std::invalid_argument(fmt::format("to scale {}, the layer before it must give {}, and not {}",
                                            describeShape(x.shape()), describeShape(factors),
                                            describeShape(layer.input.shape())));
}

}  // namespace

Value route(const Layer& layer) {
    const Index groups = layer.section.count("groups", 1, 1);
    const Index group = layer.section.count("group_id", 0, 0);
    std::vector<Value> parts;
    for (const Index reference : layer.section.integers("layers")) {
        const Value whole = layer.earlier("layers", reference);
        if (whole.channels() % groups != 0 || group >= groups)
            throw std::invalid_argument(
                fmt::format("{} channels have no group {} of {}", whole.channels(), group, groups));
        parts.push_back(slice(whole, 3, group * (whole.channels() / groups), whole.channels() / groups));
    }
    return parts.size() == 1 ? parts[0] : concat(parts);
}

Value shortcut(const Layer& layer) {
    std::vector<Value> terms{layer.input};
    for (const Index reference : layer.section.integers("from"))
        terms.push_back(aligned(layer.earlier("from", reference), layer.input.shape()));
    return layer.activated(sumOf(weighed(layer, terms)));
}

Value spatialAttention(const Layer& layer) {
    const Value x = sourceOf(layer);
    return scaled(layer, x, x.shape());
}

/// By a factor for each channel, or with scale_wh for each pixel.
Value scaleChannels(const Layer& layer) {
    const Value x = sourceOf(layer);
    const Shape shape = x.shape();
    const bool byPixel = layer.section.count("scale_wh", 0, 0) != 0;
    return scaled(layer, x, byPixel ? Shape{shape[0], shape[1], shape[2], 1} : Shape{shape[0], 1, 1, shape[3]});
}

}  // namespace tensordyno::darknet
