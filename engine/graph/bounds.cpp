#include "engine/graph/bounds.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace tensordyno {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Interval anything{-infinity, infinity};
constexpr double smallestNormal = std::numeric_limits<float>::min();
// Four units in the last place, which is what Vulkan allows a division or a root.
constexpr double rounding = 0x1p-21;
constexpr double negligible = 0x1p-110;  // kernels bound their exponents

bool isFloat(double value) {
    const double size = std::abs(value);
    return value == 0 ||
           (size >= smallestNormal && size <= std::numeric_limits<float>::max() && static_cast<float>(value) == value);
}

Interval widened(Interval x, double relative, double absolute = 0) {
    x = {x.low - relative * std::abs(x.low) - absolute, x.high + relative * std::abs(x.high) + absolute};
    if (x.low > 0 && x.low < smallestNormal) x.low = 0;  // devices may flush
    if (x.high < 0 && x.high > -smallestNormal) x.high = 0;
    return x.isFinite() && x.magnitude() <= std::numeric_limits<float>::max() ? x : anything;
}

/// For the operations that are exact where their result can be.
Interval rounded(Interval x) { return x.low == x.high && isFloat(x.low) ? x : widened(x, rounding); }

Interval product(Interval a, Interval b) {
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
}

Interval truth(bool mayHold, bool mayFail) { return {mayFail ? 0.0 : 1.0, mayHold ? 1.0 : 0.0}; }

Interval gated(Interval dy, Interval y, const Attributes& bounds) {
    if (y.high <= bounds.low || y.low >= bounds.high) return {};
    return y.low > bounds.low && y.high < bounds.high ? dy : Interval{std::min(dy.low, 0.0), std::max(dy.high, 0.0)};
}

Interval combine(const Node& node, Interval a, Interval b) {
    switch (node.op) {
        case Op::clampGradient: return gated(a, b, node.attributes);
        case Op::greater: return truth(a.high > b.low, a.low <= b.high);
        case Op::equal: return truth(a.low <= b.high && b.low <= a.high, a.low < b.high || b.low < a.high);
        default: break;
    }
    if (!a.isFinite() || !b.isFinite()) return anything;
    switch (node.op) {
        case Op::add: return rounded({a.low + b.low, a.high + b.high});
        case Op::subtract: return rounded({a.low - b.high, a.high - b.low});
        case Op::multiply: {
            const Interval result = product(a, b);
            return rounded({node.inputs[0] == node.inputs[1] ? std::max(result.low, 0.0) : result.low, result.high});
        }
        case Op::divide:
            if (b.low < smallestNormal && b.high > -smallestNormal) return anything;
            return widened(product(a, {1 / b.high, 1 / b.low}), rounding);
        default: throw std::logic_error("not a binary operator");
    }
}

Interval transform(const Node& node, Interval x) {
    if (!x.isFinite()) return anything;
    const auto rising = [&](auto function) { return Interval{function(x.low), function(x.high)}; };
    // Devices scale an exponent before they raise 2 to it, so its rounding counts too.
    const double ofExponential = rounding * (1 + std::min(x.magnitude(), 100.0));
    switch (node.op) {
        case Op::broadcast:
        case Op::convert: return x;
        case Op::floor: return rising([](double value) { return std::floor(value); });
        case Op::clamp:
            return rising([&](double value) { return std::clamp(value, node.attributes.low, node.attributes.high); });
        case Op::exp: return widened(rising([](double value) { return std::exp(value); }), ofExponential, negligible);
        case Op::sigmoid:
            return widened(rising([](double value) { return 1 / (1 + std::exp(-value)); }), ofExponential, negligible);
        case Op::tanh: return widened(rising([](double value) { return std::tanh(value); }), 4 * rounding);
        case Op::erf: return widened(rising([](double value) { return std::erf(value); }), 4 * rounding);
        case Op::sqrt: return widened(rising([](double value) { return std::sqrt(value); }), rounding);
        case Op::log:
            if (x.low < smallestNormal) return anything;
            return widened(rising([](double value) { return std::log(value); }), rounding, rounding);
        case Op::rsqrt:
            if (x.low < smallestNormal) return anything;
            return widened({1 / std::sqrt(x.high), 1 / std::sqrt(x.low)}, rounding);
        default: throw std::logic_error("not a unary operator");
    }
}

HostTensor squared(const HostTensor& tensor) {
    HostTensor result(Layout::dense(DataType::float64, tensor.layout().shape));
    forEachSegment(tensor.layout().shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        const double* values = tensor.read(segment, scratch.data());
        std::transform(values, values + segment.count, scratch.begin(), [](double value) { return value * value; });
        result.write(segment, scratch.data());
    });
    return result;
}

/// In whatever order a device adds.
class Sum {
public:
    void add(Interval term) {
        total_ = {total_.low + term.low, total_.high + term.high};
        size_ += term.magnitude();
        ++terms_;
        isOfIntegers_ = isOfIntegers_ && term.low == term.high && term.low == std::floor(term.low);
    }

    Interval bounds() const {
        if (isOfIntegers_ && size_ <= mostExactInteger) return total_;
        if (!(size_ <= std::numeric_limits<float>::max())) return anything;
        // Equal terms are all rounded the same way, so their errors grow with the length of a chain of additions.
        constexpr double longestChain = 64;
        return widened(total_, 0, rounding * size_ * std::max(1.0, std::min(terms_, longestChain) / 16));
    }

private:
    Interval total_;
    double size_ = 0;
    double terms_ = 0;
    bool isOfIntegers_ = true;
};

}  // namespace

Intervals BoundsEvaluator::evaluate(NodeId id, const Segment& segment) {
    const Node& node = graph_[id];
    const bool isLeaf =
        known_.contains(id) || node.op == Op::view || node.op == Op::dropoutMask || node.op == Op::noise;
    Intervals result;
    if (!isLeaf && kindOf(node.op) == OpKind::pointwise) {
        result = evaluatePointwise(node, segment);
    } else if (!isLeaf && kindOf(node.op) == OpKind::reduce) {
        const auto [place, isNew] = reductions_.try_emplace({id, segment});
        if (isNew)
            place->second =
                node.op == Op::sumRows ? sumRows(node, segment) : Intervals{reduceChannels(node, segment.row)};
        result = place->second;
    } else {
        result = evaluateLeaf(id, segment);
    }
    for (Index i = 0; node.isWhole && i < segment.count; ++i) {
        if (result[i].isFinite()) largestInteger_ = std::max(largestInteger_, result[i].magnitude());
    }
    return result;
}

Intervals BoundsEvaluator::evaluateLeaf(NodeId id, const Segment& segment) {
    const Op op = graph_[id].op;
    Exact exact{};
    Evaluator(graph_, known_).evaluate(id, segment, exact);
    const bool isUnknown = !known_.contains(id);
    const bool isAttention =
        isUnknown && (op == Op::view || op == Op::matmul) && !known_.contains(graph_[id].inputs[0]);
    const bool isMainOp = isAttention || (isUnknown && (kindOf(op) == OpKind::contraction || op == Op::gatherGradient ||
                                                        (kindOf(op) == OpKind::window && op != Op::maxPoolIndex)));
    const Exact squares = isMainOp && !isAttention && graph_.macs(id) > 0 ? sumSquaredTerms(id, segment) : Exact{};
    Intervals result;
    for (Index i = 0; i < segment.count; ++i) {
        const Interval value{exact.values[i], exact.values[i]};
        const double absolute = std::max(mainOpError_.absolute, mainOpError_.ofTerms * std::sqrt(squares.values[i]));
        result[i] = isMainOp ? widened(value, mainOpError_.relative, absolute) : rounded(value);
    }
    return result;
}

Exact BoundsEvaluator::sumSquaredTerms(NodeId id, const Segment& segment) {
    for (const NodeId input : graph_[id].inputs) {
        if (!squares_.contains(input)) squares_.emplace(input, squared(known_.at(input)));
    }
    Exact sums{};
    Evaluator(graph_, squares_).evaluate(id, segment, sums);
    return sums;
}

Intervals BoundsEvaluator::evaluatePointwise(const Node& node, const Segment& segment) {
    Intervals result = evaluateOperand(node, 0, segment);
    if (node.inputs.size() == 1) {
        for (Index i = 0; i < segment.count; ++i) result[i] = transform(node, result[i]);
        return result;
    }
    const Intervals second = node.inputs[1] == node.inputs[0] ? result : evaluateOperand(node, 1, segment);
    for (Index i = 0; i < segment.count; ++i) result[i] = combine(node, result[i], second[i]);
    return result;
}

Intervals BoundsEvaluator::evaluateOperand(const Node& node, std::size_t slot, const Segment& segment) {
    const NodeId input = node.inputs[slot];
    if (graph_[input].shape == node.shape) return evaluate(input, segment);
    const Access access = accessOf(graph_[input].shape, node.shape);
    if (access.perChannel) return evaluate(input, {access.row(segment.row), segment.channel, segment.count});
    Intervals result;
    result.fill(evaluate(input, {access.row(segment.row), 0, 1})[0]);
    return result;
}

Intervals BoundsEvaluator::sumRows(const Node& node, const Segment& segment) {
    const Index group = rowsOf(graph_[node.inputs[0]].shape) / rowsOf(node.shape);
    std::array<Sum, longestSegment> sums;
    for (Index row = segment.row * group; row < (segment.row + 1) * group; ++row) {
        const Intervals terms = evaluate(node.inputs[0], {row, segment.channel, segment.count});
        for (Index i = 0; i < segment.count; ++i) sums[i].add(terms[i]);
    }
    Intervals result;
    std::ranges::transform(sums, result.begin(), &Sum::bounds);
    return result;
}

Interval BoundsEvaluator::reduceChannels(const Node& node, Index row) {
    const Index channels = channelsOf(graph_[node.inputs[0]].shape);
    Sum sum;
    Interval largest{-infinity, -infinity};
    for (Index channel = 0; channel < channels; channel += longestSegment) {
        const Index count = std::min(longestSegment, channels - channel);
        const Intervals terms = evaluate(node.inputs[0], {row, channel, count});
        for (const Interval& term : std::span(terms).first(count)) {
            sum.add(term);
            largest = {std::max(largest.low, term.low), std::max(largest.high, term.high)};
        }
    }
    return node.op == Op::maxChannels ? widened(largest, 0) : sum.bounds();
}

}  // namespace tensordyno
