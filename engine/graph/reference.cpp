#include "engine/graph/reference.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "engine/graph/fill.h"
#include "engine/graph/reference_attention.h"
#include "engine/graph/reference_copies.h"
#include "engine/graph/reference_language.h"
#include "engine/graph/reference_rows.h"
#include "engine/graph/reference_windows.h"

// An Exact is a kilobyte that is always written before it is read, and these are the hot loops of verification.
// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
namespace tensordyno {
namespace {

void takeMagnitudesFromValues(Exact& result, Index count) {
    for (Index i = 0; i < count; ++i) result.magnitudes[i] = std::abs(result.values[i]);
}

/// Replaces a by op(a, b).
void combine(const Node& node, Exact& a, const Exact& b, Index count) {
    const auto each = [&](auto value, auto magnitude) {
        for (Index i = 0; i < count; ++i) a.values[i] = value(a.values[i], b.values[i]);
        for (Index i = 0; i < count; ++i) a.magnitudes[i] = magnitude(a.magnitudes[i], b.magnitudes[i], b.values[i]);
    };
    const auto summed = [](double first, double second, double) { return first + second; };
    const auto gated = [&](double dy, double y) {
        return y > node.attributes.low && y < node.attributes.high ? dy : 0;
    };
    switch (node.op) {
        case Op::add: each(std::plus(), summed); break;
        case Op::subtract: each(std::minus(), summed); break;
        case Op::multiply:
            each(std::multiplies(), [](double first, double second, double) { return first * second; });
            break;
        case Op::divide:
            each(std::divides(), [](double first, double, double divisor) { return first / std::abs(divisor); });
            break;
        case Op::floorDivide:
            each([](double first, double second) { return std::floor(first / second); }, summed);
            takeMagnitudesFromValues(a, count);
            break;
        case Op::greater:
        case Op::equal:
            each([&](double first, double second) { return node.op == Op::equal ? first == second : first > second; },
                 summed);
            takeMagnitudesFromValues(a, count);
            break;
        case Op::clampGradient: each(gated, [&](double first, double, double y) { return gated(first, y); }); break;
        default: throw std::logic_error("not a binary operator");
    }
}

void transform(const Node& node, const Segment& segment, Exact& x) {
    const Attributes& attributes = node.attributes;
    const auto each = [&](auto function) {
        for (Index i = 0; i < segment.count; ++i) x.values[i] = function(x.values[i]);
        takeMagnitudesFromValues(x, segment.count);
    };
    const auto stream = static_cast<std::uint32_t>(attributes.stream);
    auto element = static_cast<std::uint32_t>(segment.row * channelsOf(node.shape) + segment.channel);
    switch (node.op) {
        case Op::broadcast:
        case Op::convert: break;
        case Op::exp: each([](double value) { return std::exp(value); }); break;
        case Op::log:  // near 1 it cancels as a sum does: what rounding did to its argument is all that is left
            each([](double value) { return std::log(value); });
            for (Index i = 0; i < segment.count; ++i) x.magnitudes[i] += 1;
            break;
        case Op::floor: each([](double value) { return std::floor(value); }); break;
        case Op::sqrt: each([](double value) { return std::sqrt(value); }); break;
        case Op::rsqrt: each([](double value) { return 1 / std::sqrt(value); }); break;
        case Op::tanh: each([](double value) { return std::tanh(value); }); break;
        case Op::sigmoid: each([](double value) { return 1 / (1 + std::exp(-value)); }); break;
        case Op::erf: each([](double value) { return std::erf(value); }); break;
        case Op::sin:
        case Op::cos:  // an angle's rounding to float32 comes through whole, however small the result is
            for (Index i = 0; i < segment.count; ++i) {
                x.values[i] = node.op == Op::sin ? std::sin(x.values[i]) : std::cos(x.values[i]);
                x.magnitudes[i] = std::abs(x.values[i]) + x.magnitudes[i] / 64;
            }
            break;
        case Op::noise:
            each([&](double pass) { return normalNoise(element++, stream, static_cast<std::uint32_t>(pass)); });
            break;
        case Op::clamp:
            for (Index i = 0; i < segment.count; ++i)
                x.values[i] = std::clamp(x.values[i], attributes.low, attributes.high);
            break;
        case Op::dropoutMask:
            each([&](double pass) {
                const auto keep = static_cast<float>(attributes.number);
                return dropoutKeeps(element++, stream, static_cast<std::uint32_t>(pass), keep) ? 1 / keep : 0;
            });
            break;
        default: throw std::logic_error("not a unary operator");
    }
}

}  // namespace

void Evaluator::evaluate(NodeId id, const Segment& segment, Exact& result) {
    const Node& node = graph_[id];
    const auto known = known_.find(id);
    if (known != known_.end()) {
        const double* values = known->second.read(segment, result.values.data());
        if (values != result.values.data()) std::copy_n(values, segment.count, result.values.data());
        takeMagnitudesFromValues(result, segment.count);
    } else if (kindOf(node.op) == OpKind::pointwise && node.op != Op::view) {
        evaluatePointwise(node, segment, result);
    } else if (kindOf(node.op) == OpKind::reduce) {
        auto& [lastSegment, lastResult] = lastReductions_[id];
        if (lastSegment != segment) evaluateReduction(node, segment, lastResult);
        lastSegment = segment;
        result = lastResult;
    } else if (kindOf(node.op) == OpKind::row) {
        evaluateRowOperator(node, segment, result);
    } else if (kindOf(node.op) == OpKind::language) {
        evaluateLanguageOperator(node, known_, segment, result.values.data());
        takeMagnitudesFromValues(result, segment.count);
    } else if (isAttention(node.op)) {
        evaluateAttention(node, known_, segment, result.values.data());
        takeMagnitudesFromValues(result, segment.count);
    } else if (kindOf(node.op) == OpKind::contraction || kindOf(node.op) == OpKind::window) {
        evaluateWindow(graph_, id, known_.at(node.inputs.front()), known_.at(node.inputs.back()), segment, result);
    } else {
        evaluateCopy(node, known_, segment, result.values.data());
        takeMagnitudesFromValues(result, segment.count);
    }
}

void Evaluator::evaluatePointwise(const Node& node, const Segment& segment, Exact& result) {
    evaluateOperand(node, 0, segment, result);
    if (node.inputs.size() == 1) {
        transform(node, segment, result);
        return;
    }
    Exact second;
    evaluateOperand(node, 1, segment, second);
    combine(node, result, second, segment.count);
}

void Evaluator::evaluateOperand(const Node& node, std::size_t slot, const Segment& segment, Exact& result) {
    const NodeId input = node.inputs[slot];
    if (graph_[input].shape == node.shape) {
        evaluate(input, segment, result);
        return;
    }
    const Access access = accessOf(graph_[input].shape, node.shape);
    if (access.perChannel) {
        evaluate(input, {access.row(segment.row), segment.channel, segment.count}, result);
        return;
    }
    evaluate(input, {access.row(segment.row), 0, 1}, result);
    std::fill_n(result.values.begin() + 1, segment.count - 1, result.values[0]);
    std::fill_n(result.magnitudes.begin() + 1, segment.count - 1, result.magnitudes[0]);
}

Exact Evaluator::sumRows(NodeId id, const Segment& first, Index rows) {
    constexpr Index rowsPerTask = 16384;
    Exact sum{};
    const auto add = [&](const Exact& terms) {
        for (Index i = 0; i < first.count; ++i) sum.values[i] += terms.values[i];
        for (Index i = 0; i < first.count; ++i) sum.magnitudes[i] += terms.magnitudes[i];
    };
    if (rows <= rowsPerTask) {
        Exact terms;
        for (Segment segment = first; segment.row < first.row + rows; ++segment.row) {
            evaluate(id, segment, terms);
            add(terms);
        }
        return sum;
    }
    // A check samples too few of these long sums to keep every core busy.
    const std::size_t tasks = divideUp(rows, rowsPerTask);
    std::vector<Exact> parts(tasks);
#pragma omp taskloop default(shared) grainsize(1)
    for (std::size_t task = 0; task < tasks; ++task) {
        const Index done = static_cast<Index>(task) * rowsPerTask;
        const Segment own{first.row + done, first.channel, first.count};
        parts[task] = Evaluator(graph_, known_).sumRows(id, own, std::min(rowsPerTask, rows - done));
    }
    std::ranges::for_each(parts, add);
    return sum;
}

void Evaluator::evaluateReduction(const Node& node, const Segment& segment, Exact& result) {
    const Shape& whole = graph_[node.inputs[0]].shape;
    if (node.op == Op::sumRows) {
        const Index group = rowsOf(whole) / rowsOf(node.shape);
        result = sumRows(node.inputs[0], {segment.row * group, segment.channel, segment.count}, group);
        return;
    }
    const bool isMaximum = node.op == Op::maxChannels;
    result.values.fill(isMaximum ? -std::numeric_limits<double>::infinity() : 0);
    result.magnitudes.fill(0);
    Exact terms;
    for (Index channel = 0; channel < channelsOf(whole); channel += longestSegment) {
        const Index count = std::min(longestSegment, channelsOf(whole) - channel);
        evaluate(node.inputs[0], {segment.row, channel, count}, terms);
        for (Index i = 0; i < count; ++i) {
            result.values[0] =
                isMaximum ? std::max(result.values[0], terms.values[i]) : result.values[0] + terms.values[i];
            result.magnitudes[0] += isMaximum ? 0 : terms.magnitudes[i];
        }
    }
}

void Evaluator::evaluateRowOperator(const Node& node, const Segment& segment, Exact& result) {
    std::vector<double> row = evaluateRow(node.inputs[0], segment.row);
    if (node.op == Op::softmax) {
        applySoftmax(row);
    } else {
        applyLayerNorm(row, node.attributes.number);
    }
    std::copy_n(row.begin() + segment.channel, segment.count, result.values.begin());
    takeMagnitudesFromValues(result, segment.count);
}

std::vector<double> Evaluator::evaluateRow(NodeId id, Index row) {
    const Index channels = channelsOf(graph_[id].shape);
    std::vector<double> values;
    for (Index channel = 0; channel < channels; channel += longestSegment) {
        const Index count = std::min(longestSegment, channels - channel);
        Exact part;
        evaluate(id, {row, channel, count}, part);
        values.insert(values.end(), part.values.begin(), part.values.begin() + count);
    }
    return values;
}

}  // namespace tensordyno
// NOLINTEND(cppcoreguidelines-pro-type-member-init)
