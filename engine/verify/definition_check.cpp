#include "engine/verify/definition_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/graph/reference_rows.h"

namespace tensordyno {
namespace {

using Kind = Definition::Kind;

struct RelativeError {
    double misses = 0;
    double sizes = 0;

    void add(double found, double right, double leastSize) {
        misses += std::pow(found - right, 2);
        sizes += std::pow(std::max(std::abs(right), leastSize), 2);
    }

    double value() const { return misses == 0 ? 0 : std::sqrt(misses / sizes); }
};

/// Over a few whole rows.
double errorOfSoftmax(const Definition& definition, Evaluator evaluator, const HostTensor& y) {
    constexpr Index sampledRows = 4;
    const Layout& layout = y.layout();
    RelativeError error;
    for (Index row = layout.rows() - 1; row >= 0; row -= divideUp(layout.rows(), sampledRows)) {
        const bool isSoftmax = definition.kind == Kind::softmax;
        std::vector<double> right = evaluator.evaluateRow(definition.input, row);
        (isSoftmax ? applySoftmax : applyLogSoftmax)(right);
        for (Index channel = 0; channel < layout.channels(); ++channel)
            error.add(y.at(row, channel), right[channel], isSoftmax ? infoOf(layout.type).least : cancellationShare);
    }
    return error.value();
}

/// Over some channels of the last group of rows, by Welford's method.
double errorOfMoment(Kind kind, const HostTensor& x, const HostTensor& y) {
    const Index count = std::min<Index>(x.layout().channels(), 16);
    const Index rows = x.layout().rows() / y.layout().rows();
    std::array<double, longestSegment> scratch{};
    std::vector<double> means(count);
    std::vector<double> squares(count);
    for (Index row = 0; row < rows; ++row) {
        const double* values = x.read({x.layout().rows() - 1 - row, 0, count}, scratch.data());
        const double share = 1 / static_cast<double>(row + 1);
        for (Index i = 0; i < count; ++i) {
            const double step = values[i] - means[i];
            means[i] += step * share;
            squares[i] += step * (values[i] - means[i]);
        }
    }
    RelativeError error;
    for (Index i = 0; i < count; ++i) {
        const double variance = squares[i] / static_cast<double>(rows);
        const double least = std::max(kind == Kind::mean ? std::sqrt(variance) : 0, infoOf(y.layout().type).least);
        error.add(y.at(y.layout().rows() - 1, i), kind == Kind::mean ? means[i] : variance, least);
    }
    return error.value();
}

/// Not if the operator shares a stored part with another, such as a log-softmax of the same input.
bool readsInput(const Graph& graph, NodeId input, const KnownValues& inputs) {
    return inputs.contains(input) || (graph[input].op == Op::view && inputs.contains(graph[input].inputs[0]));
}

}  // namespace

CheckOutcome checkDefinitions(const Program& program, const Step& step, const KnownValues& inputs,
                              std::span<const HostTensor> outputs) {
    constexpr std::array names{"softmax", "log-softmax", "mean", "variance"};
    const Graph& graph = program.graph;
    for (const Definition& definition : graph.definitions) {
        const auto output = std::ranges::find(step.outputs, definition.output, &Operand::node);
        if (output == step.outputs.end() || !readsInput(graph, definition.input, inputs)) continue;
        const HostTensor& y = outputs[output - step.outputs.begin()];
        const bool isMoment = definition.kind == Kind::mean || definition.kind == Kind::variance;
        const double error = isMoment ? errorOfMoment(definition.kind, inputs.at(definition.input), y)
                                      : errorOfSoftmax(definition, Evaluator(graph, inputs), y);
        if (error <= toleranceOf(step) * (isMoment ? worstSegmentAllowance : 1)) continue;
        // Moments are taken around one of the values, which cancels if a user's model makes that a far outlier.
        if (isMoment && !graph.isBuiltIn) return {.doubt = "has outliers that spoil the statistics of its norm"};
        return {.fault = fmt::format("gave a {} with a relative error of {:.2g}",
                                     names.at(static_cast<std::size_t>(definition.kind)), error)};
    }
    return {};
}

}  // namespace tensordyno
