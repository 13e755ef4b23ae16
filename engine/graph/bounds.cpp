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

bool fitsFloat(double value) {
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
Interval rounded(const Node& node, Interval x) {
    return node.type == DataType::int32 || (x.low == x.high && fitsFloat(x.low)) ? x : widened(x, rounding);
}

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
        case Op::add: return rounded(node, {a.low + b.low, a.high + b.high});
        case Op::subtract: return rounded(node, {a.low - b.high, a.high - b.low});
        case Op::multiply: {
            const Interval result = product(a, b);
            return rounded(node,
                           {node.inputs[0] == node.inputs[1] ? std::max(result.low, 0.0) : result.low, result.high});
        }
        case Op::divide:
            if (b.low < smallestNormal && b.high > -smallestNormal) return anything;
            return widened(product(a, {1 / b.high, 1 / b.low}), rounding);
        case Op::floorDivide: {
            if (b.low < 1 && b.high > -1) return anything;
            const auto [low, high] = std::minmax({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
            return rounded(node, {std::floor(low), std::floor(high)});
        }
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
        case Op::sin:
        case Op::cos: {  // their slope is at most 1
            const double middle = (x.low + x.high) / 2;
            const double value = node.op == Op::sin ? std::sin(middle) : std::cos(middle);
            const double reach = x.high - middle + rounding * (1 + x.magnitude());
            return widened({std::max(value - reach, -1.0), std::min(value + reach, 1.0)}, rounding);
        }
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

/// Equal terms are all rounded the same way, so the error of a chain of additions grows with their number. That is the
/// squared sum over the sum of squares, which is near 1 for terms of random signs.
double driftOf(double sum, double sumOfSquares) {
    return sumOfSquares > 0 ? 0x1p-25 * std::abs(sum) * (sum * sum / sumOfSquares) : 0;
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

/// The largest norm, over the channels that the segment's groups read, of the source's pixels near a convolution's
/// output.
double largestNeighbour(const Node& node, const HostTensor& source, const Segment& segment) {
    const Window& w = node.attributes.window;
    const Shape& shape = source.layout().shape;
    const auto around = [&](Index place, Index taps, Index dilation, Index pad, Index size) {
        const Index start = node.op == Op::conv ? place - pad : place + pad - (taps - 1) * dilation;
        const Index reach = taps > 1 ? (widestPatch - 1) * dilation : 0;
        return std::pair(std::max<Index>(start - reach, 0), std::min(start + (taps - 1) * dilation + reach + 1, size));
    };
    const Index line = segment.row / node.shape[2];
    const auto [top, bottom] = around(line % node.shape[1], w.height, w.dilationY, w.padTop, shape[1]);
    const auto [left, right] = around(segment.row % node.shape[2], w.width, w.dilationX, w.padLeft, shape[2]);
    const Index filters = node.shape[3] / w.groups;
    const Index channels = shape[3] / w.groups;
    const Index end = divideUp(segment.channel + segment.count, filters) * channels;
    double largest = 0;
    for (Index y = top; y < bottom; ++y) {
        for (Index x = left; x < right; ++x) {
            const Index row = (line / node.shape[1] * shape[1] + y) * shape[2] + x;
            double squares = 0;
            for (Index channel = segment.channel / filters * channels; channel < end; ++channel)
                squares += std::pow(source.at(row, channel), 2);
            largest = std::max(largest, squares);
        }
    }
    return std::sqrt(largest);
}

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
    if (node.isWhole) noteIntegers(result, segment.count, node.type == DataType::int32);
    return result;
}

void BoundsEvaluator::noteIntegers(const Intervals& values, Index count, bool areInt32) {
    double& largest = areInt32 ? largestInt32_ : largestInFloats_;
    for (const Interval& value : std::span(values).first(count)) {
        if (value.isFinite()) largest = std::max(largest, value.magnitude());
    }
}

/// Kernels subtract the row's maximum or mean first, so only squares that overflow or vanish can spoil them.
Intervals BoundsEvaluator::boundRowOperator(const Node& node, const Segment& segment, const Exact& exact) const {
    constexpr double largestSquared = 1e16;
    constexpr double leastEpsilon = 1e-30;
    const std::vector<double> row = Evaluator(graph_, known_).evaluateRow(node.inputs[0], segment.row);
    const bool isNorm = node.op == Op::layerNorm;
    const bool mayFail =
        isNorm && (node.attributes.number < leastEpsilon ||
                   !std::ranges::all_of(row, [](double value) { return std::abs(value) < largestSquared; }));
    Intervals result;
    for (Index i = 0; i < segment.count; ++i) {
        const Interval value{exact.values[i], exact.values[i]};
        result[i] = mayFail  ? anything
                    : isNorm ? widened(value, 8 * rounding, 8 * rounding)
                             : widened(value, 100 * rounding, negligible);
    }
    return result;
}

Intervals BoundsEvaluator::evaluateLeaf(NodeId id, const Segment& segment) {
    const Op op = graph_[id].op;
    Exact exact{};
    Evaluator(graph_, known_).evaluate(id, segment, exact);
    const bool isUnknown = !known_.contains(id);
    if (isUnknown && kindOf(op) == OpKind::row) return boundRowOperator(graph_[id], segment, exact);
    const bool isLanguageOp = kindOf(op) == OpKind::language && op != Op::chooseExperts;
    const bool isMainOp = isUnknown && (kindOf(op) == OpKind::contraction || op == Op::gatherGradient || isLanguageOp ||
                                        (kindOf(op) == OpKind::window && op != Op::maxPoolIndex));
    const Exact squares =
        isMainOp && !isAttention(op) && !isLanguageOp && graph_.macs(id) > 0 ? sumSquaredTerms(id, segment) : Exact{};
    const double spread =
        isMainOp && mainOpError_.ofNeighbours > 0
            ? mainOpError_.ofNeighbours * largestNeighbour(graph_[id], known_.at(graph_[id].inputs[0]), segment)
            : 0;
    Intervals result;
    for (Index i = 0; i < segment.count; ++i) {
        const Interval value{exact.values[i], exact.values[i]};
        const double absolute =
            std::max({mainOpError_.absolute, spread, mainOpError_.ofTerms * std::sqrt(squares.values[i]),
                      mainOpError_.ofTerms > 0 ? driftOf(exact.values[i], squares.values[i]) : 0});
        result[i] = isMainOp ? widened(value, mainOpError_.relative, absolute) : rounded(graph_[id], value);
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
    const Access access = accessOf(graph_[input].shape, node.shape);
    Intervals result;
    if (access.perChannel) {
        result = evaluate(input, {access.row(segment.row), segment.channel, segment.count});
    } else {
        result.fill(evaluate(input, {access.row(segment.row), 0, 1})[0]);
    }
    const bool losesDigits = graph_[input].type == DataType::int32 && node.type != DataType::int32 &&
                             node.op != Op::greater && node.op != Op::equal;
    if (losesDigits && node.isWhole) noteIntegers(result, segment.count, false);
    for (Index i = 0; losesDigits && i < segment.count; ++i) result[i] = rounded(node, result[i]);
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
