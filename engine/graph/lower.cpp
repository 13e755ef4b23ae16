#include "engine/graph/lower.h"

#include <algorithm>

#include "engine/graph/operators.h"

namespace tensordyno {
namespace {

Value asMean(Value sum, Value terms) {
    return sum * (static_cast<double>(elementsOf(sum.shape())) / static_cast<double>(elementsOf(terms.shape())));
}

// In this form nothing of x's size is stored but the result.
Value spellSoftmax(Value x) {
    const Value largest = maxChannels(x);
    const Value normaliser = largest + log(sumChannels(exp(x - largest)));
    return exp(x - normaliser);
}

Value spellArgmax(Value x) {
    const auto channels = static_cast<double>(x.channels());
    const Value countdown = channels - channelNumbers(*x.graph, x.channels());
    return channels - maxChannels(equal(x, maxChannels(x)) * countdown);
}

class Lowering {
public:
    Lowering(const Graph& graph, Rewrites rewrites)
        : old_(graph),
          rewrites_(rewrites),
          constant_(constantNodes(graph)),
          replacements_(graph.size()),
          readers_(graph.size()) {}

    Graph run() {
        const std::vector<bool> live = old_.liveNodes();
        for (NodeId id = 0; id < old_.size(); ++id) {
            for (const NodeId input : old_[id].inputs) readers_[input] += live[id] ? 1 : 0;
        }
        for (NodeId id = 0; id < old_.size(); ++id) {
            new_.scope = old_[id].scope;
            if (live[id]) replacements_[id] = replace(old_[id]).id;
        }
        for (const Output& output : old_.outputs)
            new_.outputs.push_back({output.role, output.name, replacements_[output.node]});
        for (const Update& update : old_.updates)
            new_.updates.push_back({replacements_[update.target], replacements_[update.value]});
        new_.replica = old_.replica;
        new_.isSeeded = old_.isSeeded;
        return std::move(new_);
    }

private:
    Value input(const Node& node, std::size_t slot) { return {&new_, replacements_[node.inputs[slot]]}; }

    Value replace(const Node& node) {
        switch (node.op) {
            case Op::stopGradient: return input(node, 0);
            case Op::batchNorm: return replaceBatchNorm(node);
            case Op::leakyRelu:
                return input(node, 0) * node.attributes.number + relu(input(node, 0)) * (1 - node.attributes.number);
            case Op::meanRows: return asMean(sumRows(input(node, 0), node.shape), input(node, 0));
            case Op::meanChannels: return asMean(sumChannels(input(node, 0)), input(node, 0));
            case Op::softmax: return spellSoftmax(input(node, 0));
            case Op::argmax: return spellArgmax(input(node, 0));
            default: return carryOver(node);
        }
    }

    Value carryOver(const Node& node) {
        Node copy = node;
        for (NodeId& id : copy.inputs) id = replacements_[id];
        const bool readsFilters = node.op == Op::conv || node.op == Op::convDataGradient;
        if (rewrites_.convertFilters && readsFilters && !constant_[node.inputs[1]] &&
            old_[node.inputs[1]].op != Op::input) {
            copy.inputs[1] = apply(Op::convert, {input(node, 1)}, input(node, 1).shape()).id;
        }
        return {&new_, new_.add(std::move(copy))};
    }

    // Spelled as in the gradient's rule, so that the two share their nodes.
    Value replaceBatchNorm(const Node& node) {
        const Value shift = input(node, 2);
        const Value mean = input(node, 3);
        const Value gain = rsqrt(input(node, 4) + node.attributes.number) * input(node, 1);
        if (!canFold(node)) return (input(node, 0) - mean) * gain + shift;

        const Node& producer = old_[node.inputs[0]];
        const Value filters = input(producer, 1);
        const Value folded =
            producer.op == Op::conv ? apply(Op::scaleFilters, {filters, gain}, filters.shape()) : filters * gain;
        const Value bias = shift - mean * gain;
        return apply(producer.op, {input(producer, 0), folded}, producer.shape, producer.attributes) + bias;
    }

    bool canFold(const Node& norm) const {
        const Node& producer = old_[norm.inputs[0]];
        return rewrites_.foldBatchNorm && (producer.op == Op::conv || producer.op == Op::depthwise) &&
               readers_[norm.inputs[0]] == 1 && constant_[producer.inputs[1]] &&
               std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), [&](NodeId id) { return constant_[id]; });
    }

    const Graph& old_;
    Rewrites rewrites_;
    std::vector<bool> constant_;
    std::vector<NodeId> replacements_;
    std::vector<int> readers_;
    Graph new_;
};

}  // namespace

Graph lower(const Graph& graph, Rewrites rewrites) { return Lowering(graph, rewrites).run(); }

std::vector<bool> constantNodes(const Graph& graph) {
    std::vector<bool> constant(graph.size(), true);
    for (const Update& update : graph.updates) constant[update.target] = false;
    for (NodeId id = 0; id < graph.size(); ++id) {
        // Random numbers are drawn anew in every pass, even by a graph that has not been told to advance yet.
        const bool varies = graph[id].op == Op::input || graph[id].op == Op::dropoutMask || graph[id].op == Op::noise;
        if (varies || !std::ranges::all_of(graph[id].inputs, [&](NodeId input) { return constant[input]; }))
            constant[id] = false;
    }
    return constant;
}

}  // namespace tensordyno
