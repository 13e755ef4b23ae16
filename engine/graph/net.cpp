#include "engine/graph/net.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace tensordyno {
namespace {

constexpr double classifierGain = 0.1;

// Most of AI Benchmark's image classifiers put out a softmax. At 0.1 it is all but uniform, and at 1 it can saturate.
constexpr double gainBeforeSoftmax = 0.3;

bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

template <class Number = Index>
Number takeNumber(std::string_view& text) {
    Number number{};
    const auto [end, error] = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
    if (error != std::errc()) throw std::logic_error(fmt::format("expected a number at '{}'", text));
    text = {end, std::to_address(text.end())};
    return number;
}

/// Reads the suffixes, which end the word.
Window takeWindow(std::string_view text, const Shape& input, Index height, Index width) {
    const Index stride = consume(text, "/") ? takeNumber(text) : 1;
    const Index dilation = consume(text, "d") ? takeNumber(text) : 1;
    const auto samePadding = [&](Index side, Index size) {
        return std::max<Index>((divideUp(side, stride) - 1) * stride + (size - 1) * dilation + 1 - side, 0);
    };
    Index padY = samePadding(input[1], height);
    Index padX = samePadding(input[2], width);
    if (consume(text, "v")) padY = padX = 0;
    if (consume(text, "p")) padY = padX = 2 * takeNumber(text);
    if (!text.empty()) throw std::logic_error(fmt::format("unknown suffix '{}'", text));
    return {height, width, stride, stride, padY / 2, padX / 2, padY - padY / 2, padX - padX / 2, dilation, dilation};
}

Value activate(Value x, Activation activation) {
    if (activation == Activation::none) return x;
    if (activation == Activation::leaky) return leakyRelu(x, darknetSlope);
    return clamp(x, 0, activation == Activation::relu6 ? 6 : unbounded);
}

std::string describeWindow(std::string_view kind, const Window& window) {
    return fmt::format("{} {}x{}{}{}", kind, window.height, window.width,
                       window.strideY > 1 ? fmt::format("/{}", window.strideY) : "",
                       window.isDilated() ? fmt::format(", dilation {}", window.dilationY) : "");
}

}  // namespace

void Net::setStyle(std::optional<NormStyle> norm, Activation activation) {
    norm_ = norm;
    activation_ = activation;
}

void Net::beginBlock(std::string name) {
    block_ = std::move(name) + ".";
    layersInBlock_.clear();
}

Value Net::layers(Value x, std::string_view notation, const LayerStyle& style) {
    x = sequence(x, notation, style);
    if (!notation.empty()) throw std::logic_error(fmt::format("unbalanced brackets before '{}'", notation));
    return x;
}

Value Net::residual(Value branch, Value shortcut, Activation activation, double branchScale) {
    const double scale = static_cast<float>(branchScale);  // as an exported file holds it
    return layer("add", "add", [&] { return activate((scale == 1 ? branch : branch * scale) + shortcut, activation); });
}

Value Net::classifier(Value x, Index classes, std::string_view kind) {
    const double gain =
        variant_ == Variant::aiBenchmark && classes == imageNetClasses ? gainBeforeSoftmax : classifierGain;
    return layers(x, fmt::format("{}:{}", kind, classes), {Activation::none, gain, Offset::bias});
}

Value Net::sequence(Value x, std::string_view& notation, const LayerStyle& style) {
    while (!notation.empty() && notation.front() != '|' && notation.front() != ']') {
        if (consume(notation, "[")) {
            x = branches(x, notation, style);
        } else if (!consume(notation, " ")) {
            const std::string text(notation.substr(0, notation.find_first_of(" |]")));
            notation.remove_prefix(text.size());
            x = word(x, text, style);
        }
    }
    return x;
}

Value Net::branches(Value x, std::string_view& notation, const LayerStyle& style) {
    std::vector<Value> parts{sequence(x, notation, style)};
    while (consume(notation, "|")) parts.push_back(sequence(x, notation, style));
    if (!consume(notation, "]")) throw std::logic_error("a bracket is not closed");
    return layer("concat", "concat", [&] { return concat(parts); });
}

Value Net::word(Value x, const std::string& text, const LayerStyle& style) {
    std::string_view rest = text;
    const Shape shape = x.shape();
    const auto takeSquareWindow = [&] {
        const Index side = takeNumber(rest);
        return takeWindow(rest, shape, side, side);
    };
    if (text == "mean") return layer("mean", "global mean", [&] { return meanRows(x, {shape[0], 1, 1, shape[3]}); });
    if (text == "bn") return layer("norm", "batch norm", [&] { return activate(normalise(x, 1), activation_); });
    if (consume(rest, "drop:")) {
        if (!dropsOut()) return x;
        return layer("dropout", "dropout", [&] { return dropout(x, takeNumber<double>(rest)); });
    }
    if (consume(rest, "max")) {
        const Window window = takeSquareWindow();
        return layer("pool", describeWindow("max pool", window), [&] { return maxPool(x, window); });
    }
    if (consume(rest, "avg")) {
        const Window window = takeSquareWindow();
        return layer("pool", describeWindow("average pool", window), [&] { return averagePool(x, window); });
    }
    if (consume(rest, "dw")) {
        const Window window = takeSquareWindow();
        return layer("depthwise", describeWindow("depthwise", window),
                     [&] { return convolution(x, window, std::nullopt, style); });
    }
    if (consume(rest, "fc:")) {
        return layer("fc", "fully connected",
                     [&] { return convolution(x, {shape[1], shape[2]}, takeNumber(rest), style); });
    }
    const Index height = takeNumber(rest);
    const Index width = consume(rest, "x") ? takeNumber(rest) : 0;
    if (!consume(rest, ":")) throw std::logic_error(fmt::format("unknown layer '{}'", text));
    const Index filters = takeNumber(rest);
    const Window window = takeWindow(rest, shape, height, width);
    return layer("conv", describeWindow("conv", window), [&] { return convolution(x, window, filters, style); });
}

Value Net::resized(Value x, Index height, Index width, Resampling rule) {
    return layer("resize", rule == Resampling::nearest ? "nearest resize" : "bilinear resize",
                 [&] { return resize(x, height, width, rule); });
}

Value Net::layer(const std::string& stem, std::string kind, const std::function<Value()>& build) {
    return namedLayer(fmt::format("{}{}{}", block_, stem, ++layersInBlock_[stem]), std::move(kind), build);
}

Value Net::namedLayer(const std::string& name, std::string kind, const std::function<Value()>& build) {
    graph_.scope = {.layer = name};
    const NodeId first = graph_.size();
    const Value result = build();
    const auto [line, isNew] = lineOf_.try_emplace(name, table_.size());
    if (isNew) table_.push_back({.name = name, .kind = std::move(kind), .shape = result.shape()});
    LayerInfo& info = table_[line->second];
    for (NodeId id = first; id < graph_.size(); ++id) {
        if (graph_[id].scope.counted) info.macs += graph_.macs(id) * graph_.routines[graph_.routine].repeats;
        if (graph_[id].op == Op::parameter) info.parameters += elementsOf(graph_[id].shape);
    }
    return result;
}

// The weights' variance keeps activations near 1 at any depth. Without filters, the convolution is depthwise.
Value Net::convolution(Value x, const Window& window, std::optional<Index> filters, const LayerStyle& style) {
    const Activation activation = style.activation.value_or(activation_);
    Shape shape{window.height, window.width, x.channels()};
    const auto fanIn = static_cast<double>(filters ? elementsOf(shape) : window.taps());
    if (filters) shape.insert(shape.begin(), *filters);
    const bool normalises = norm_ && style.offset == Offset::usual;
    const double deviation =
        std::sqrt((activation == Activation::none ? 1 : 2) / fanIn) * (normalises ? 1 : style.gain);
    const Value kernel = own(Op::parameter, "weight", shape, {.deviation = deviation}, true);
    x = filters ? conv(x, kernel, window) : depthwise(x, kernel, window);
    const bool hasBias = normalises ? norm_->statistics == Statistics::instance : style.offset != Offset::none;
    if (hasBias) x = x + bias("bias", x.channels(), std::min(style.gain, 1.0));
    return activate(normalises ? normalise(x, style.gain) : x, activation);
}

Value Net::normalise(Value x, double gain) {
    const Shape shape{x.channels()};
    const Op learned = norm_->statistics == Statistics::frozen ? Op::state : Op::parameter;
    const Value scale =
        norm_->scales ? own(learned, "scale", shape, {gain, smallDeviation * gain}) : literal(graph_, 1);
    const Value shift = own(learned, "shift", shape, {norm_->shift, smallDeviation * gain});
    if (norm_->statistics == Statistics::instance)
        return batchNorm(x, scale, shift, instanceMoments(x), norm_->epsilon);

    const Moments stored{own(Op::state, "mean", shape, {norm_->shift, smallDeviation}),
                         own(Op::state, "variance", shape, {1, smallDeviation})};
    if (mode_ == Mode::inference || variant_ == Variant::aiBenchmark || norm_->statistics != Statistics::batch)
        return batchNorm(x, scale, shift, stored, norm_->epsilon);
    return batchNorm(x, scale, shift, trackedMoments(x, stored, norm_->decay), norm_->epsilon);
}

Value Net::own(Op op, const std::string& role, Shape shape, Fill fill, bool decays) {
    return source(graph_, frozen_ ? Op::state : op, graph_.scope.layer + "." + role, std::move(shape), std::move(fill),
                  decays);
}

Value Net::weights(const std::string& role, Shape shape, double gain) {
    const Index fanIn = elementsOf(shape) / shape[0];
    return own(Op::parameter, role, std::move(shape), {.deviation = gain / std::sqrt(static_cast<double>(fanIn))},
               true);
}

Value Net::bias(const std::string& role, Index channels, double gain) {
    return own(Op::parameter, role, {channels}, {.deviation = smallDeviation * gain}, true);
}

Value Net::dropped(Value x, double keep) const { return dropsOut() ? dropout(x, keep) : x; }

Value Net::input(const std::string& name, Shape shape, Fill fill) {
    const bool isInteger = fill.below > 0;
    const Value value = source(graph_, Op::input, name, std::move(shape), std::move(fill));
    if (isInteger) graph_.markInteger(value.id);
    return value;
}

Value Net::output(const std::string& name, Value value) {
    graph_.outputs.push_back({Role::prediction, name, value.id});
    return value;
}

}  // namespace tensordyno
