#include "engine/graph/operators.h"

#include <fmt/format.h>

#include <numbers>
#include <stdexcept>

#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

Value binary(Op op, Value a, Value b) { return apply(op, {a, b}, broadcastShapes(a.shape(), b.shape())); }

bool isOne(Value value) {
    const Node& node = (*value.graph)[value.id];
    return node.op == Op::literal && node.attributes.number == 1;
}

Value reduceRows(Op op, Value x, Shape shape) {
    const Access access = accessOf(shape, x.shape());
    requireShapes(access.perChannel && access.divisor * access.modulus == rowsOf(x.shape()), op, x.shape(), shape);
    return apply(op, {x}, std::move(shape));
}

Value reduceChannels(Op op, Value x) {
    Shape shape = x.shape();
    shape.back() = 1;
    return apply(op, {x}, shape);
}

// Two passes: the mean square less the squared mean cancels badly when the values are nearly equal.
Moments momentsOf(Value x, const std::function<Value(Value)>& meanOf) {
    const Value mean = meanOf(x);
    const Value centred = x - mean;
    return {mean, meanOf(centred * centred)};
}

/// For a shape that has x's channels, and whose rows repeat along x's first axes.
Value sumRepeats(Value x, const Shape& shape) {
    const Index size = elementsOf(shape);
    return reshape(sumRows(reshape(x, {elementsOf(x.shape()) / size, size}), {size}), shape);
}

Value pool(Op op, Value x, const Window& window) {
    requireShapes(!window.isDilated(), op, x.shape(), {window.dilationY, window.dilationX});
    return apply(op, {x}, windowOutput(x.shape(), window, x.channels()), {.window = window});
}

}  // namespace

void requireShapes(bool holds, Op op, const Shape& first, const Shape& second) {
    if (holds) return;
    throw std::invalid_argument(
        fmt::format("{} cannot take {} with {}", nameOf(op), describeShape(first), describeShape(second)));
}

Value source(Graph& graph, Op op, std::string name, Shape shape, Fill fill, bool decays) {
    return {
        &graph,
        graph.add(
            {.op = op, .shape = std::move(shape), .name = std::move(name), .fill = std::move(fill), .decays = decays})};
}

Value literal(Graph& graph, double number) {
    return {&graph, graph.add({.op = Op::literal, .shape = {1}, .attributes = {.number = number}})};
}

Value channelNumbers(Graph& graph, Index channels) {
    return source(graph, Op::state, fmt::format("numbers_below_{}", channels), {channels},
                  {.given = [](Index, Index channel) { return static_cast<double>(channel); }});
}

Value passNumber(Graph& graph) { return source(graph, Op::state, std::string(passNumberName), {1}, {}); }

void countPasses(Graph& graph) {
    if (graph.findSource(passNumberName)) graph.updates.push_back({passNumber(graph).id, (passNumber(graph) + 1).id});
}

Value apply(Op op, const std::vector<Value>& inputs, Shape shape, Attributes attributes) {
    Node node{.op = op, .shape = std::move(shape), .attributes = std::move(attributes)};
    for (const Value& input : inputs) node.inputs.push_back(input.id);
    Graph* graph = inputs.at(0).graph;
    return {graph, graph->add(std::move(node))};
}

Value conv(Value x, Value filters, const Window& window) {
    const Shape shape = filters.shape();
    const bool isDivided = shape.at(0) % window.groups == 0 && x.channels() % window.groups == 0;
    requireShapes(isDivided && shape == Shape{shape[0], window.height, window.width, x.channels() / window.groups},
                  Op::conv, x.shape(), shape);
    if (window.isDilated() && window.strideY * window.strideX > 1)
        throw std::invalid_argument("a dilated convolution must have a stride of 1");
    return apply(Op::conv, {x, filters}, windowOutput(x.shape(), window, shape[0]), {.window = window});
}

Value transposedConv(Value x, Value filters, const Window& window) {
    const Shape in = x.shape();
    const Shape shape{in.at(0), (in.at(1) - 1) * window.strideY + window.spanY() - window.padTop - window.padBottom,
                      (in.at(2) - 1) * window.strideX + window.spanX() - window.padLeft - window.padRight,
                      filters.channels()};
    requireShapes(
        filters.shape() == Shape{x.channels(), window.height, window.width, filters.channels()} && !window.isDilated(),
        Op::convDataGradient, in, filters.shape());
    return apply(Op::convDataGradient, {x, filters}, shape, {.window = window});
}

Value depthwise(Value x, Value filters, const Window& window) {
    requireShapes(filters.shape() == Shape{window.height, window.width, x.channels()} && !window.isDilated(),
                  Op::depthwise, x.shape(), filters.shape());
    return apply(Op::depthwise, {x, filters}, windowOutput(x.shape(), window, x.channels()), {.window = window});
}

Value maxPool(Value x, const Window& window) { return pool(Op::maxPool, x, window); }
Value averagePool(Value x, const Window& window) { return pool(Op::averagePool, x, window); }

Value resize(Value x, Index height, Index width, Resampling rule) {
    const Shape shape{x.shape().at(0), height, width, x.channels()};
    return shape == x.shape() ? x : apply(Op::resize, {x}, shape, {.resampling = rule});
}

Value matmul(Value first, Value second, Transposed transposed) {
    const auto asMultiplied = [&](Value factor, Transposed which) {
        Shape shape = factor.shape();
        if (transposed == which) std::swap(shape.at(shape.size() - 2), shape.back());
        return shape;
    };
    Shape shape = asMultiplied(first, Transposed::first);
    const Shape other = asMultiplied(second, Transposed::second);
    Shape fitting = shape;
    fitting.at(shape.size() - 2) = shape.back();
    fitting.back() = shape.back() = other.back();
    requireShapes(other == fitting, Op::matmul, first.shape(), second.shape());
    return apply(Op::matmul, {first, second}, shape, {.transposed = transposed});
}

Value sumRows(Value x, Shape shape) { return reduceRows(Op::sumRows, x, std::move(shape)); }
Value meanRows(Value x, Shape shape) { return reduceRows(Op::meanRows, x, std::move(shape)); }
Value sumChannels(Value x) { return reduceChannels(Op::sumChannels, x); }
Value meanChannels(Value x) { return reduceChannels(Op::meanChannels, x); }
Value maxChannels(Value x) { return reduceChannels(Op::maxChannels, x); }
Value argmax(Value x) { return reduceChannels(Op::argmax, x); }
Value softmax(Value x) { return apply(Op::softmax, {x}, x.shape()); }
Value logSoftmax(Value x) { return apply(Op::logSoftmax, {x}, x.shape()); }

Value sumTo(Value x, const Shape& shape) {
    if (x.channels() != channelsOf(shape)) {
        // Kernels are better at a long sum over rows than at many short ones over channels.
        if (rowsOf(shape) == 1 && rowsOf(x.shape()) > 1) x = sumRows(x, {x.channels()});
        x = sumChannels(x);
    }
    if (rowsOf(x.shape()) == rowsOf(shape)) return reshape(x, shape);
    const Access access = accessOf(shape, x.shape());
    if (access.divisor * access.modulus == rowsOf(x.shape())) return sumRows(x, shape);
    if (access.divisor == 1) return sumRepeats(x, shape);
    const Index groups = rowsOf(x.shape()) / access.divisor;
    return sumRepeats(sumRows(reshape(x, {groups, access.divisor, x.channels()}), {groups, 1, x.channels()}), shape);
}

Value operator+(Value a, Value b) { return binary(Op::add, a, b); }
Value operator-(Value a, Value b) { return binary(Op::subtract, a, b); }
Value operator*(Value a, Value b) { return isOne(b) ? a : binary(Op::multiply, a, b); }
Value operator/(Value a, Value b) { return binary(Op::divide, a, b); }

Value greater(Value a, Value b) { return binary(Op::greater, a, b); }
Value equal(Value a, Value b) { return binary(Op::equal, a, b); }
Value floorDivide(Value a, Value b) { return binary(Op::floorDivide, a, b); }

Value choose(Value condition, Value ifOne, Value ifZero) {
    const Shape shape = broadcastShapes(broadcastShapes(ifOne.shape(), ifZero.shape()), condition.shape());
    const Value first = apply(Op::clampGradient, {ifOne, condition}, shape, {.low = 0.5, .high = unbounded});
    return first + apply(Op::clampGradient, {ifZero, condition}, shape, {.low = -unbounded, .high = 0.5});
}

// x tanh(log(1 + exp(x))), in a form that cannot overflow.
Value mish(Value x) {
    const Value share = sigmoid(x) * (2 - sigmoid(x));
    return x * (share / (2 - share));
}

Value floor(Value x) { return apply(Op::floor, {x}, x.shape()); }
Value tanh(Value x) { return apply(Op::tanh, {x}, x.shape()); }
Value sigmoid(Value x) { return apply(Op::sigmoid, {x}, x.shape()); }
Value erf(Value x) { return apply(Op::erf, {x}, x.shape()); }
Value sin(Value x) { return apply(Op::sin, {x}, x.shape()); }
Value cos(Value x) { return apply(Op::cos, {x}, x.shape()); }
Value gelu(Value x) { return x * (erf(x * (std::numbers::sqrt2_v<float> / 2)) * 0.5 + 0.5); }
Value silu(Value x) { return x * sigmoid(x); }
Value exp(Value x) { return apply(Op::exp, {x}, x.shape()); }
Value log(Value x) { return apply(Op::log, {x}, x.shape()); }
Value sqrt(Value x) { return apply(Op::sqrt, {x}, x.shape()); }
Value rsqrt(Value x) { return apply(Op::rsqrt, {x}, x.shape()); }
Value stopGradient(Value x) { return apply(Op::stopGradient, {x}, x.shape()); }
Value leakyRelu(Value x, double slope) { return apply(Op::leakyRelu, {x}, x.shape(), {.number = slope}); }
Value clamp(Value x, double low, double high) { return apply(Op::clamp, {x}, x.shape(), {.low = low, .high = high}); }

Value broadcast(Value x, const Shape& shape) {
    requireShapes(broadcastShapes(x.shape(), shape) == shape, Op::broadcast, x.shape(), shape);
    return x.shape() == shape ? x : apply(Op::broadcast, {x}, shape);
}

Value dropout(Value x, double keep) {
    const Attributes attributes{.number = static_cast<float>(keep), .stream = static_cast<Index>(x.id)};
    return x * apply(Op::dropoutMask, {passNumber(*x.graph)}, x.shape(), attributes);
}

Value noise(Graph& graph, const Shape& shape) {
    const Value pass = passNumber(graph);
    return apply(Op::noise, {pass}, shape, {.stream = static_cast<Index>(graph.size())});
}

Moments batchMoments(Value x) {
    return momentsOf(x, [&](Value terms) { return meanRows(terms, {x.channels()}); });
}

Moments instanceMoments(Value x) {
    return momentsOf(x, [&](Value terms) { return meanRows(terms, {x.shape()[0], 1, 1, x.channels()}); });
}

Moments layerMoments(Value x) { return momentsOf(x, meanChannels); }

Moments trackedMoments(Value x, Moments stored, double decay) {
    const Moments batch = batchMoments(x);
    const auto count = static_cast<double>(rowsOf(x.shape()));
    const double unbias = count / std::max(count - 1, 1.0);
    x.graph->updates.push_back({stored.mean.id, (stored.mean * decay + batch.mean * (1 - decay)).id});
    x.graph->updates.push_back(
        {stored.variance.id, (stored.variance * decay + batch.variance * ((1 - decay) * unbias)).id});
    return batch;
}

Value batchNorm(Value x, Value scale, Value shift, Moments moments, double epsilon) {
    // Rounded, since an ONNX file holds epsilon in 32 bits and must describe the same function.
    return apply(Op::batchNorm, {x, scale, shift, moments.mean, moments.variance}, x.shape(),
                 {.number = static_cast<float>(epsilon)});
}

// A group's variance is the mean of its channels' variances, plus the variance of their means.
Value groupNorm(Value x, Index groups, Value scale, Value shift, double epsilon) {
    requireShapes(x.channels() % groups == 0, Op::batchNorm, x.shape(), {groups});
    const Moments ofChannels = instanceMoments(x);
    const Shape grouped{x.shape()[0] * groups, x.channels() / groups};
    const auto meanOf = [&](Value terms) { return sumChannels(terms) * (1 / static_cast<double>(grouped[1])); };
    const auto spread = [&](Value each) { return reshape(broadcast(each, grouped), ofChannels.mean.shape()); };
    const Value means = reshape(ofChannels.mean, grouped);
    const Value mean = meanOf(means);
    const Value variance = meanOf(reshape(ofChannels.variance, grouped) + (means - mean) * (means - mean));
    const Value centre = spread(mean);
    const Value gain = spread(rsqrt(variance + epsilon)) * scale;
    const Value offset = shift - centre * gain;
    return x * gain + offset;
}

Value crossEntropies(Value logits, Value labels) {
    const Value shifted = logits - stopGradient(maxChannels(logits));
    const Value normaliser = log(sumChannels(exp(shifted)));
    return normaliser - sumChannels(shifted * labels);
}

Value softmaxCrossEntropy(Value logits, Value labels) { return meanRows(crossEntropies(logits, labels), {1}); }

}  // namespace tensordyno
