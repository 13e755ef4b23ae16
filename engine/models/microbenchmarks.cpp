// The microbenchmarks that are graphs. Their operands are inputs, so that nothing is prepared for them beforehand.
#include <cmath>

#include "engine/core/microbenchmark.h"
#include "engine/graph/gradients.h"
#include "engine/graph/net.h"
#include "engine/models/zoo.h"

namespace tensordyno {
namespace {

/// Sums of `terms` products of two such operands stay near 1.
Fill operandFill(Index terms) { return {.deviation = std::pow(static_cast<double>(terms), -0.25)}; }

Value convolve(Net& net, const microbenchmark::Convolution& c, Index batch) {
    const auto [outHeight, outWidth] = c.outputSize();
    const auto overhang = [&](Index outSide, std::int64_t ImageSize::* axis) {
        return std::max(c.pad.*axis, (outSide - 1) * c.stride.*axis + c.window.*axis - c.size.*axis - c.pad.*axis);
    };
    const Window window{c.window.height,
                        c.window.width,
                        c.stride.height,
                        c.stride.width,
                        c.pad.height,
                        c.pad.width,
                        overhang(outHeight, &ImageSize::height),
                        overhang(outWidth, &ImageSize::width)};
    const Shape x{batch, c.size.height, c.size.width, c.channels};
    const Shape w{c.filters, c.window.height, c.window.width, c.channels};
    const Shape y{batch, outHeight, outWidth, c.filters};
    const auto contract = [&](Op op, const Shape& first, const Shape& second, const Shape& result, Index terms) {
        const Value a = net.input("first", first, operandFill(terms));
        return apply(op, {a, net.input("second", second, operandFill(terms))}, result, {.window = window});
    };
    if (c.part == ConvPart::forward) return contract(Op::conv, x, w, y, window.taps() * c.channels);
    if (c.part == ConvPart::dataGradient) return contract(Op::convDataGradient, y, w, x, window.taps() * c.filters);
    return contract(Op::convWeightGradient, y, x, w, rowsOf(y));
}

/// By rows, BLAS's result is N x M, and each order of its operands is one direction of a fully connected layer.
Value multiply(Net& net, const microbenchmark::Product& p) {
    const auto matrix = [&](const std::string& name, Index rows, Index columns) {
        return net.input(name, {rows, 1, 1, columns}, operandFill(p.k));
    };
    const Value b = p.transposesB ? matrix("b", p.k, p.n) : matrix("b", p.n, p.k);
    const Value a = p.transposesA ? matrix("a", p.m, p.k) : matrix("a", p.k, p.m);
    const Op op = p.transposesA ? Op::conv : p.transposesB ? Op::convWeightGradient : Op::convDataGradient;
    const Value product = apply(op, {b, a}, {p.n, 1, 1, p.m});
    return p.adds ? product + matrix("c", p.n, p.m) : product;
}

/// As in DeepBench, every gate gets the same input, which has passed no matrix.
std::vector<Value> recur(Net& net, const microbenchmark::Recurrence& r, Index batch) {
    constexpr double gain = 0.7;  // the state neither dies nor grows in a thousand steps
    const Index gates = r.cell == RecurrentCell::lstm ? 4 : r.cell == RecurrentCell::gru ? 3 : 1;
    const Value inputs = net.input("x", {r.steps * batch, 1, 1, r.units}, {.deviation = 1});
    const Value weights = net.weights("weight", {gates * r.units, 1, 1, r.units}, gain);
    const Value bias = net.bias("bias", gates * r.units);
    Value h = net.input("h", {batch, 1, 1, r.units}, {.deviation = 0.5});
    Value c = h;
    std::vector<Value> outputs;
    for (Index step = 0; step < r.steps; ++step) {
        const Value x = slice(inputs, 0, step * batch, batch);
        const Value sums = conv(h, weights, {}) + bias;
        const auto gate = [&](Index which) { return slice(sums, 3, which * r.units, r.units); };
        if (r.cell == RecurrentCell::vanilla) {
            h = relu(sums + x);
        } else if (r.cell == RecurrentCell::lstm) {
            const Value kept = c * sigmoid(gate(2) + x);
            const Value admitted = sigmoid(gate(0) + x);
            c = kept + admitted * tanh(gate(1) + x);
            const Value shown = sigmoid(gate(3) + x);
            h = tanh(c) * shown;
        } else {
            const Value reset = sigmoid(gate(0) + x);
            const Value fresh = tanh(reset * gate(2) + x);
            const Value keeps = sigmoid(gate(1) + x);
            h = fresh + keeps * (h - fresh);
        }
        outputs.push_back(h);
    }
    return outputs;
}

/// Without a loss or an update, which are no part of the layer.
void addGradients(Net& net, Value output) {
    const std::map<NodeId, Value> gradients = differentiate(output, net.input("dy", output.shape(), {.deviation = 1}));
    for (const auto& [node, gradient] : gradients) {
        if (net.graph()[node].op == Op::parameter)
            net.graph().outputs.push_back({Role::gradient, net.graph()[node].name, gradient.id});
    }
}

}  // namespace

Model buildMicrobenchmark(const Test& test) {
    const Microbenchmark work = parseMicrobenchmark(test.model);
    if (!hasShape(work)) throw UsageError(test.model + " takes its size from the device, and can only be run");
    if (test.batch < 1 || test.batch > maxBatch) throw UsageError("the batch is out of range");
    checkBatch(work, test.batch);
    const ModelInfo info = infoOf(work);
    Model model{.unit = info.unit};
    Net net(model.graph, test.mode, Variant::usual);
    const Value output = net.namedLayer(test.model.substr(0, test.model.find(':')), info.summary, [&] {
        if (const auto* c = std::get_if<microbenchmark::Convolution>(&work)) return convolve(net, *c, test.batch);
        if (const auto* p = std::get_if<microbenchmark::Product>(&work)) return multiply(net, *p);
        return stack(recur(net, std::get<microbenchmark::Recurrence>(work), test.batch));
    });
    net.output("y", output);
    model.layers = net.table();
    if (test.mode == Mode::training && isOneOf<microbenchmark::Recurrence>(work)) addGradients(net, output);
    return model;
}

}  // namespace tensordyno
