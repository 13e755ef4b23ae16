#include "engine/models/lstm.h"

#include <algorithm>
#include <array>

#include "engine/graph/fill.h"

namespace tensordyno {
namespace {

constexpr Index gates = 4;  // input, candidate, forget, output

}  // namespace

Value Lstm::bias() const {
    const auto start = [style = style_, seed = stableHash(name_)](Index, Index channel) {
        const std::array<double, gates> means{-style.memory / 2, 0, style.memory, 0};
        const double uniform = 0x1p-63 * static_cast<double>(static_cast<std::int64_t>(randomBits(seed, channel)));
        return means.at(channel / style.width) + smallDeviation * uniform;
    };
    const Value first = net_.own(Op::parameter, "bias", {gates * style_.width}, {.given = start}, true);
    return style_.twoBiases ? first + net_.bias("recurrent_bias", gates * style_.width) : first;
}

void Lstm::expect(Value sequence, Index batch) {
    inLayer([&] {
        const Value filters = net_.weights("input_weight", {gates * style_.width, 1, 1, sequence.channels()});
        expected_.emplace(sequence, batch, filters, bias());
        return zeros(net_.graph(), {batch, 1, 1, style_.width});
    });
}

Value Lstm::step(std::vector<Value> inputs, Index time) {
    return inLayer([&] {
        const Value known = expected_ ? expected_->at(time) : bias();
        inputs.push_back(state.h);
        const Value x = inputs.size() == 1 ? state.h : concat(inputs);
        const Value sums =
            conv(x, net_.weights("weight", {gates * style_.width, 1, 1, x.channels()}, style_.recurrentGain), {}) +
            known;
        const auto gate = [&](Index which) { return slice(sums, 3, which * style_.width, style_.width); };
        const Value kept = state.c * sigmoid(style_.forgetOffset == 0 ? gate(2) : gate(2) + style_.forgetOffset);
        const Value admitted = sigmoid(gate(0));
        state.c = kept + admitted * tanh(gate(1));
        const Value shown = sigmoid(gate(3));
        return state.h = tanh(state.c) * shown;
    });
}

std::vector<Value> Lstm::scan(Value sequence, Index batch, bool backwards) {
    expect(sequence, batch);
    state.h = state.c = zeros(net_.graph(), {batch, 1, 1, style_.width});
    std::vector<Value> outputs(expected_->steps());
    for (Index count = 0; count < expected_->steps(); ++count) {
        const Index time = backwards ? expected_->steps() - 1 - count : count;
        outputs[time] = step({}, time);
    }
    return outputs;
}

}  // namespace tensordyno
