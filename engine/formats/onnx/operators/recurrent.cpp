// LSTM, GRU and plain recurrent layers, unrolled as the built-in ones are.
#include <fmt/core.h>

#include "engine/formats/files.h"
#include "engine/formats/onnx/levels.h"
#include "engine/graph/recurrence.h"

namespace tensordyno::onnx_import {
namespace {

enum Slot : std::uint8_t { sequence, inputWeights, stateWeights, biases, lengths, firstOutput, firstCell, peepholes };

struct CellKind {
    Index gates = 1;
    std::vector<std::string> activations;
    bool isQuantised = false;  ///< then its weights are transposed, and their scales and zeros follow the other inputs
};

/// DynamicQuantizeLSTM rounds its whole sequence at once, and its state anew in each step.
Value roundedProduct(Value rows, const Array& weights) {
    const Array x = arrayOf(rows, {rowsOf(rows.shape()), rows.channels()});
    return nodeOf(product(roundedDynamically(x), weights), {x.shape[0], 1, 1, weights.shape[1]});
}

/// One direction of a layer.
class Scan {
public:
    Scan(const Call& call, const CellKind& kind, const Array& x, Index direction, Index directions)
        : call_(call),
          kind_(kind),
          direction_(direction),
          directions_(directions),
          batch_(x.shape[1]),
          width_(call[stateWeights].shape[call[stateWeights].axis(kind.isQuantised ? 1 : 2)]) {
        const Shape rows{x.shape[0] * batch_, 1, 1, x.shape[2]};
        if (kind.isQuantised) {
            recall_ = [weights = levelsOf(stateWeights, width_)](Value state) {
                return roundedProduct(state, weights);
            };
            const Value all = roundedProduct(nodeOf(x, rows), levelsOf(inputWeights, x.shape[2])) + inputBias();
            known_ = [all, batch = batch_](Index time) { return slice(all, 0, time * batch, batch); };
        } else {
            recurrent_ = filtersOf(stateWeights, width_);
            recall_ = [filters = recurrent_](Value state) { return conv(state, filters, {}); };
            known_ = std::bind_front(
                &HoistedProduct::at,
                HoistedProduct(nodeOf(x, rows), batch_, filtersOf(inputWeights, x.shape[2]), inputBias()));
        }
        output_ = startOf(firstOutput);
        cell_ = startOf(firstCell);
    }

    Value output() const { return output_; }
    Value cell() const { return cell_; }

    Value step(Index time) {
        const Value oldOutput = output_;
        const Value oldCell = cell_;
        const Value known = known_(time);
        output_ = kind_.gates == 4   ? lstm(known)
                  : kind_.gates == 3 ? gru(known)
                                     : activate(0, recall_(output_) + known);
        if (!call_.has(lengths) || endsLater(time)) return output_;
        const Value goesOn = above(nodeOf(call_[lengths], {batch_, 1, 1, 1}), static_cast<double>(time));
        cell_ = choose(goesOn, cell_, oldCell);
        output_ = choose(goesOn, output_, oldOutput);
        return output_ * goesOn;
    }

private:
    Array ownPartOf(Slot slot, const Shape& shape) const {
        Shape all = shape;
        all.insert(all.begin(), directions_);
        return sliced(reshaped(call_[slot], all), 0, direction_, 1);
    }

    Value filtersOf(Slot slot, Index inputs) const {
        return nodeOf(ownPartOf(slot, {kind_.gates * width_, inputs}), {kind_.gates * width_, 1, 1, inputs});
    }

    Array levelsOf(Slot slot, Index inputs) const {
        const Shape shape{inputs, kind_.gates * width_};
        const auto numbersAt = [&](std::size_t place) {
            Array all = call_[peepholes + 2 * slot - 1 + place];
            all.weight.reset();
            return reshaped(sliced(reshaped(all, {directions_, all.count() / directions_}), 0, direction_, 1),
                            {all.count() / directions_});
        };
        const Array levels = reshaped(ownPartOf(slot, shape), shape);
        return dequantised(levels, gridOf(levels, numbersAt(0), numbersAt(1), 1));
    }

    Value biasOf(Index side) const {
        const Index count = kind_.gates * width_;
        return call_.has(biases) ? nodeOf(sliced(ownPartOf(biases, {2, count}), 1, side, 1), {count})
                                 : zeros(call_.graph, {count});
    }

    bool resetsAfterProduct() const { return kind_.gates == 3 && call_.flag("linear_before_reset"); }
    Value inputBias() const { return resetsAfterProduct() ? biasOf(0) : biasOf(0) + biasOf(1); }

    Value startOf(Slot slot) const {
        const Shape shape{batch_, 1, 1, width_};
        if (!call_.has(slot)) return zeros(call_.graph, shape);
        const Array all = call_.flag("layout") ? moved(call_[slot], 1, 0) : call_[slot];
        return nodeOf(sliced(reshaped(all, {directions_, batch_, width_}), 0, direction_, 1), shape);
    }

    bool endsLater(Index time) const {
        return call_[lengths].known && std::ranges::min(integersOf(reshaped(call_[lengths], {batch_}))) > time;
    }

    Value activate(std::size_t which, Value x) const {
        const std::size_t place = direction_ * kind_.activations.size() + which;
        const bool isGiven = call_.has("activations") && place < call_.attribute("activations").texts.size();
        const std::string name =
            lowercase(isGiven ? call_.attribute("activations").texts[place] : kind_.activations[which]);
        const double limit = std::abs(call_.real("clip", unbounded));
        if (limit < unbounded) x = clamp(x, -limit, limit);
        if (name == "sigmoid") return sigmoid(x);
        if (name == "tanh") return tanh(x);
        if (name == "relu") return relu(x);
        throw std::invalid_argument(fmt::format("its activation '{}' is not supported", printable(name)));
    }

    Value gateOf(Value sums, Index which) const { return slice(sums, 3, which * width_, width_); }

    Value lstm(Value known) {
        require(!call_.flag("input_forget"), "input_forget is not supported");
        const Value sums = recall_(output_) + known;
        const auto gate = [&](Index which) {
            if (!call_.has(peepholes)) return activate(0, gateOf(sums, which));
            return activate(0, gateOf(sums, which) +
                                   cell_ * nodeOf(sliced(ownPartOf(peepholes, {3, width_}), 1, which, 1), {width_}));
        };
        const Value kept = cell_ * gate(2);
        const Value admitted = gate(0);
        cell_ = kept + admitted * activate(1, gateOf(sums, 3));
        const Value shown = gate(1);
        return activate(2, cell_) * shown;
    }

    Value gru(Value known) const {
        const Value sums = resetsAfterProduct() ? recall_(output_) + biasOf(1)
                                                : conv(output_, slice(recurrent_, 0, 0, 2 * width_), {});
        const Value kept = activate(0, gateOf(sums, 0) + gateOf(known, 0));
        const Value reset = activate(0, gateOf(sums, 1) + gateOf(known, 1));
        const Value recalled = resetsAfterProduct()
                                   ? reset * gateOf(sums, 2)
                                   : conv(reset * output_, slice(recurrent_, 0, 2 * width_, width_), {});
        const Value candidate = activate(1, recalled + gateOf(known, 2));
        return candidate + kept * (output_ - candidate);
    }

    const Call& call_;
    const CellKind& kind_;
    Index direction_;
    Index directions_;
    Index batch_;
    Index width_;
    Value recurrent_;
    std::function<Value(Value)> recall_;  // the state's product with those
    std::function<Value(Index)> known_;   // the input's, at a time
    Value output_;
    Value cell_;
};

Arrays recur(const Call& call, const CellKind& kind) {
    require(call[sequence].rank() == 3 && call[sequence].count() > 0, "its input must have three axes");
    const bool isBatchFirst = call.flag("layout");
    const Array x = isBatchFirst ? moved(call[sequence], 1, 0) : call[sequence];
    const std::string_view way = call.word("direction", {"forward", "reverse", "bidirectional"});
    const Index directions = way == "bidirectional" ? 2 : 1;
    const Index steps = x.shape[0];
    require(std::cmp_less(steps, call.graph.limits.nodes), "its sequence is too long to unroll");
    std::array<Values, 3> parts;
    for (Index direction = 0; direction < directions; ++direction) {
        Scan scan(call, kind, x, direction, directions);
        Values outputs(steps);
        for (Index count = 0; count < steps; ++count) {
            const Index time = way == "reverse" || direction == 1 ? steps - 1 - count : count;
            outputs[time] = scan.step(time);
        }
        parts[0].push_back(stack(outputs));
        parts[1].push_back(scan.output());
        parts[2].push_back(scan.cell());
    }
    // The directions lie side by side in the channels, as the next layer wants them.
    Arrays results;
    for (const Values& own : parts) {
        Shape shape{x.shape[1], directions, own[0].channels()};
        if (results.empty()) shape.insert(shape.begin(), steps);
        const Array all = arrayOf(directions == 1 ? own[0] : concat(own), shape, x.element);
        const std::size_t batchAxis = all.rank() - 3;
        results.push_back(moved(all, batchAxis, isBatchFirst ? 0 : batchAxis + 1));
    }
    return results;
}

}  // namespace

Arrays quantisedLstm(const Call& call) { return recur(call, {4, {"Sigmoid", "Tanh", "Tanh"}, true}); }

Converters recurrentConverters() {
    return {
        {"GRU", [](const Call& call) { return recur(call, {3, {"Sigmoid", "Tanh"}}); }},
        {"LSTM", [](const Call& call) { return recur(call, {4, {"Sigmoid", "Tanh", "Tanh"}}); }},
        {"RNN", [](const Call& call) { return recur(call, {1, {"Tanh"}}); }},
    };
}

}  // namespace tensordyno::onnx_import
