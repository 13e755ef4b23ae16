// Recurrent layers, unrolled. A sequence has its time steps one after another along the first axis.
#pragma once

#include "engine/graph/net.h"
#include "engine/graph/recurrence.h"

namespace tensordyno {

struct LstmState {
    Value h;
    Value c;
};

struct LstmStyle {
    Index width = 0;
    double forgetOffset = 0;  ///< TensorFlow's cell adds 1 to its forget gate
    bool twoBiases = false;   ///< Torch's has one for each matrix
    double recurrentGain = 1;
    double memory = 0;  ///< where the forget gate's bias starts. The input gate's starts at minus half of it
};

/// An LSTM layer. Each call adds to its line in the network's table.
class Lstm {
public:
    Lstm(Net& net, std::string name, const LstmStyle& style) : net_(net), name_(std::move(name)), style_(style) {}

    /// Runs over a whole sequence from zeros, and returns h for each of its time steps, in the sequence's order.
    std::vector<Value> scan(Value sequence, Index batch, bool backwards = false);

    /// The share of the input that is known beforehand, if any, for the calls of `step`.
    void expect(Value sequence, Index batch);

    /// One time step on further inputs, which are concatenated. Returns h.
    Value step(std::vector<Value> inputs = {}, Index time = 0);

    LstmState state;

private:
    Value bias() const;
    Value inLayer(const std::function<Value()>& build) const { return net_.namedLayer(name_, "LSTM", build); }

    Net& net_;
    std::string name_;
    LstmStyle style_;
    std::optional<HoistedProduct> expected_;
};

}  // namespace tensordyno
