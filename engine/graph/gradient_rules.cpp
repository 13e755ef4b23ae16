#include "engine/graph/gradient_rules.h"

#include <fmt/format.h>

#include <numbers>
#include <stdexcept>

#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

/// The gradients of one node's inputs, given its own.
class Rule {
public:
    Rule(Value output, Value gradient) : node_((*output.graph)[output.id]), y_(output), dy_(gradient) {}

    Value gradientOf(std::size_t slot) const {
        const Value x = input(slot);
        switch (node_.op) {
            case Op::conv: return ofConvolution(slot, Op::convDataGradient, Op::convWeightGradient);
            case Op::convDataGradient: return ofTransposedConvolution(slot);
            case Op::matmul: return ofMatmul(slot);
            case Op::attention: return ofSelfAttention();
            case Op::depthwise: return ofConvolution(slot, Op::depthwiseDataGradient, Op::depthwiseWeightGradient);
            case Op::maxPool: return like(x, Op::maxPoolGradient, {dy_, winnersOf(x)});
            case Op::averagePool: return like(x, Op::averagePoolGradient, {dy_});
            case Op::resize: return like(x, Op::resizeGradient, {dy_});
            case Op::concat: return ofJoining(slot, node_.shape.size() - 1);
            case Op::stack: return ofJoining(slot, 0);
            case Op::gather: return like(x, Op::gatherGradient, {dy_, input(1)});
            case Op::view: return apply(Op::view, {dy_}, x.shape(), {.view = node_.attributes.view.inverse()});
            case Op::sumRows:
            case Op::sumChannels: return broadcast(dy_, x.shape());
            case Op::meanRows:
            case Op::meanChannels: return broadcast(dy_ * shareOf(y_, x), x.shape());
            case Op::convert:
            case Op::add:
            case Op::broadcast: return sumTo(dy_, x.shape());
            case Op::subtract: return sumTo(dy_, x.shape()) * (slot == 0 ? 1 : -1);
            case Op::multiply: return sumTo(dy_ * input(1 - slot), x.shape());
            case Op::divide: return sumTo(slot == 0 ? dy_ / input(1) : dy_ * y_ / x * -1, x.shape());
            case Op::exp: return dy_ * y_;
            case Op::log: return dy_ / x;
            case Op::sqrt: return dy_ / y_ * 0.5;
            case Op::rsqrt: return dy_ * y_ / x * -0.5;
            case Op::tanh: return dy_ * (1 - y_ * y_);
            case Op::sigmoid: return dy_ * (y_ * (1 - y_));
            case Op::sin: return dy_ * cos(x);
            case Op::cos: return dy_ * sin(x) * -1;
            case Op::erf: return dy_ * (exp(x * x * -1) * (2 * std::numbers::inv_sqrtpi));
            case Op::softmax: return y_ * (dy_ - sumChannels(dy_ * y_));
            case Op::logSoftmax: return dy_ - exp(y_) * sumChannels(dy_);
            case Op::clamp: return like(x, Op::clampGradient, {dy_, y_});
            case Op::clampGradient: return sumTo(like(y_, Op::clampGradient, {dy_, input(1)}), x.shape());
            case Op::leakyRelu: return ofLeakyRelu();
            case Op::batchNorm: return ofBatchNorm(slot);
            default: throw std::invalid_argument(fmt::format("{} has no gradient", nameOf(node_.op)));
        }
    }

private:
    Value input(std::size_t slot) const { return {y_.graph, node_.inputs[slot]}; }

    Value like(Value shaped, Op op, const std::vector<Value>& inputs) const {
        return apply(op, inputs, shaped.shape(), node_.attributes);
    }

    Value winnersOf(Value x) const {
        if (node_.attributes.window.taps() > mostExactInteger)
            throw std::invalid_argument(fmt::format("a maximum of over {} values cannot be trained", mostExactInteger));
        Node index{.op = Op::maxPoolIndex,
                   .inputs = {x.id},
                   .shape = node_.shape,
                   .attributes = node_.attributes,
                   .isWhole = true};
        return {x.graph, x.graph->add(std::move(index))};
    }

    static double shareOf(Value reduced, Value whole) {
        return static_cast<double>(elementsOf(reduced.shape())) / static_cast<double>(elementsOf(whole.shape()));
    }

    Value ofConvolution(std::size_t slot, Op forData, Op forWeights) const {
        return like(input(slot), slot == 0 ? forData : forWeights, {dy_, input(1 - slot)});
    }

    Value ofTransposedConvolution(std::size_t slot) const {
        return slot == 0 ? like(input(0), Op::conv, {dy_, input(1)})
                         : like(input(1), Op::convWeightGradient, {input(0), dy_});
    }

    Value ofMatmul(std::size_t slot) const {
        using enum Transposed;
        switch (node_.attributes.transposed) {
            case first: return slot == 0 ? matmul(input(1), dy_, second) : matmul(input(0), dy_);
            case second: return slot == 0 ? matmul(dy_, input(1)) : matmul(dy_, input(0), first);
            default: return slot == 0 ? matmul(dy_, input(1), second) : matmul(input(0), dy_, first);
        }
    }

    Value ofSelfAttention() const {
        if (node_.inputs[1] != node_.inputs[0] || node_.inputs[2] != node_.inputs[0])
            throw std::invalid_argument("only self-attention has a gradient");
        std::vector inputs{input(0), y_, dy_};
        if (node_.attributes.attention->drops()) inputs.push_back(input(attentionNumberSlot));
        return like(input(0), Op::attentionGradient, inputs);
    }

    Value ofJoining(std::size_t slot, std::size_t axis) const {
        Index first = 0;
        for (std::size_t earlier = 0; earlier < slot; ++earlier) first += input(earlier).shape()[axis];
        return slice(dy_, axis, first, input(slot).shape()[axis]);
    }

    // The output has the input's sign, and is kept anyway.
    Value ofLeakyRelu() const {
        const Value wherePositive = apply(Op::clampGradient, {dy_, y_}, y_.shape(), {.high = unbounded});
        return dy_ * node_.attributes.number + wherePositive * (1 - node_.attributes.number);
    }

    // With its own statistics, x's gradient includes the paths through them, in a form that needs just two sums.
    Value ofBatchNorm(std::size_t slot) const {
        const Value mean = input(3);
        const Value shiftGradient = sumTo(dy_, mean.shape());
        if (slot == 2) return sumTo(shiftGradient, input(2).shape());
        const Value centred = input(0) - mean;
        const Value inverseDeviation = rsqrt(input(4) + node_.attributes.number);
        const Value scaleGradient = sumTo(dy_ * centred, mean.shape()) * inverseDeviation;
        if (slot == 1) return sumTo(scaleGradient, input(1).shape());
        const Value gain = inverseDeviation * input(1);
        if (kindOf((*y_.graph)[mean.id].op) == OpKind::source) return dy_ * gain;
        const double share = shareOf(mean, y_);
        const Value drift = shiftGradient * share;
        const Value stretch = scaleGradient * inverseDeviation * share;
        return (dy_ - drift - centred * stretch) * gain;
    }

    Node node_;  // a copy, since the graph grows
    Value y_;
    Value dy_;
};

}  // namespace

std::size_t differentiableInputs(const Node& node) {
    constexpr std::size_t withoutStatistics = 3;
    switch (node.op) {
        case Op::stopGradient:
        case Op::floor:
        case Op::floorDivide:
        case Op::greater:
        case Op::equal:
        case Op::argmax: return 0;
        case Op::attention:
        case Op::clampGradient:
        case Op::gather: return 1;
        case Op::batchNorm: return withoutStatistics;
        default: return node.inputs.size();
    }
}

Value gradientOfInput(Value output, Value gradient, std::size_t slot) {
    return Rule(output, gradient).gradientOf(slot);
}

}  // namespace tensordyno
