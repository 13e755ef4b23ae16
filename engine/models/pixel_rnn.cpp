// Pixel-RNN's diagonal bidirectional LSTM (van den Oord et al., 2016), with the quirks of AI Benchmark's version.
#include <fmt/format.h>

#include "engine/models/families.h"
#include "engine/models/lstm.h"

namespace tensordyno {
namespace {

constexpr Index width = 16;
constexpr Index gates = 4;

// Every value passes a sigmoid, so weights that only kept the variance would leave no trace of the picture.
constexpr double inputGain = 5;

Value maskedConv(Net& net, Value x) {
    static constexpr Index side = 7;
    return net.layer("conv", "masked conv 7x7", [&] {
        const Shape shape{width, side, side, x.channels()};
        const Value mask = net.own(Op::state, "mask", shape,
                                   {.given = [](Index row, Index) { return row % (side * side) < side * side / 2; }});
        const Value y = conv(x, net.weights("weight", shape) * mask, {side, side, 1, 1, 3, 3, 3, 3});
        return y + net.bias("bias", width);
    });
}

/// The gates are cut from the flattened column, and so by rows and not by channels.
LstmState advance(Value sums, Value c) {
    const Shape shape = c.shape();
    const auto gate = [&](Index which) {
        return sigmoid(take(sums, Strides::of({shape[0], gates, shape[1] * width}).slice(1, which, 1), shape));
    };
    const Value kept = c * gate(2);
    const Value admitted = gate(0);
    c = kept + admitted * gate(1);
    const Value shown = gate(3);
    return {tanh(c) * shown, c};
}

/// Row r is shifted right by r, and the columns of the result are the time steps.
Value scanDiagonals(Net& net, Value x, bool mirrored) {
    const Shape shape = x.shape();
    const Index images = shape[0];
    const Index rows = shape[1];
    const Index steps = rows + shape[2] - 1;
    const Shape skewedShape{images, rows, steps, width};
    const Strides straight{shape, {rows * steps * width, (steps + 1) * width, width, 1}};
    const Strides skew = mirrored ? straight.reverse(2) : straight;
    const Strides byTime = Strides::of(skewedShape).transpose({2, 0, 1, 3});

    const Value sequence = take(put(x, skew, skewedShape), byTime, {steps * images, rows, 1, width});
    const Value inputBias = net.bias("bias", gates * width);
    const Value bias = inputBias + net.bias("recurrent_bias", gates * width);
    const HoistedProduct known(sequence, images, net.weights("input_weight", {gates * width, 1, 1, width}, inputGain),
                               bias);
    const Value filters = net.weights("weight", {gates * width, 2, 1, width});
    const Value start = zeros(net.graph(), {images, rows, 1, width});
    LstmState state{start, start};
    std::vector<Value> outputs(steps);
    for (Index step = 0; step < steps; ++step) {
        const Value share = known.at(step);
        state = advance(conv(state.h, filters, {.height = 2, .padBottom = 1}) + share, state.c);
        outputs[step] = state.h;
    }
    return take(put(stack(outputs), byTime, skewedShape), skew);
}

}  // namespace

Value pixelRnn(Net& net, Value x) {
    const Index rows = x.shape()[1];
    x = maskedConv(net, scalePixels(net, x, 0));
    for (int block = 1; block <= 7; ++block) {
        net.beginBlock(fmt::format("block{}", block));
        const Value forwards = net.layer("lstm", "diagonal LSTM", [&] { return scanDiagonals(net, x, false); });
        const Value backwards = net.layer("lstm", "diagonal LSTM, mirrored", [&] {
            const Value y = scanDiagonals(net, x, true);
            return y * net.own(Op::state, "mask", {1, rows, 1, 1},
                               {.given = [rows](Index row, Index) { return row + 1 < rows; }});
        });
        x = net.residual(backwards, forwards, Activation::none);
    }
    net.beginBlock("head");
    x = net.layers(net.layers(x, "1x1:32 1x1:32"), "1x1:3", {Activation::none});
    return net.layer("output", "sigmoid", [&] { return sigmoid(x) * whitePixel; });
}

}  // namespace tensordyno
