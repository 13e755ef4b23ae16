#include "engine/graph/lower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/graph/attention_operators.h"
#include "engine/graph/attention_search.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

Value asMean(Value sum, Value terms) {
    return sum * (static_cast<double>(elementsOf(sum.shape())) / static_cast<double>(elementsOf(terms.shape())));
}

// In this form nothing of x's size is stored but the result. The largest value goes first, since added to it the
// logarithm could be lost in rounding.
Value spellLogSoftmax(Value x) {
    const Value shifted = x - maxChannels(x);
    return shifted - log(sumChannels(exp(shifted)));
}

Value spellArgmax(Value x) {
    const auto channels = static_cast<double>(x.channels());
    const Value countdown = channels - channelNumbers(*x.graph, x.channels());
    return channels - maxChannels(equal(x, maxChannels(x)) * countdown);
}

/// The mean square less the squared mean would cancel badly. Measured from one of the values, in the middle of a map
/// where padding has no say, both terms are of the variance's own order.
Moments momentsInOnePass(Value x, const Shape& shape) {
    const Index groups = rowsOf(shape);
    const Shape whole = x.shape();
    const Index middle = whole[1] / 2 * whole[2] + whole[2] / 2;
    const Value pivot = take(x, Strides::of({groups, rowsOf(whole) / groups, x.channels()}).slice(1, middle, 1), shape);
    const Value offset = x - pivot;
    const Value squares = offset * offset;
    const Value sum = sumRows(offset, shape);
    const Value meanSquare = asMean(sumRows(squares, shape), x);
    const Value drift = asMean(sum, x);
    return {pivot + drift, relu(meanSquare - drift * drift)};
}

/// If the node is a variance over whole maps of more than a few pixels, the mean that it is taken around.
std::optional<NodeId> meanOfVariance(const Graph& graph, NodeId id) {
    constexpr Index fewestRows = 64;
    const Node& variance = graph[id];
    if (variance.op != Op::meanRows) return std::nullopt;
    const Node& square = graph[variance.inputs[0]];
    if (square.op != Op::multiply || square.inputs[0] != square.inputs[1]) return std::nullopt;
    const Node& centred = graph[square.inputs[0]];
    if (centred.op != Op::subtract || centred.shape.size() != 4) return std::nullopt;
    const Node& mean = graph[centred.inputs[1]];
    const Index rows = rowsOf(centred.shape) / rowsOf(variance.shape);
    const bool matches = mean.op == Op::meanRows && mean.inputs[0] == centred.inputs[0] && mean.shape == variance.shape;
    return matches && rows >= std::max(fewestRows, centred.shape[1] * centred.shape[2])
               ? std::optional(centred.inputs[1])
               : std::nullopt;
}

class Lowering {
public:
    Lowering(const Graph& graph, const Rewrites& rewrites)
        : old_(graph),
          rewrites_(rewrites),
          constant_(constantNodes(graph)),
          replacements_(graph.size()),
          readers_(graph.size()) {}

    Graph run() {
        const std::vector<bool> live = old_.liveNodes();
        const std::map<NodeId, Node> attention = findAttention(old_);
        for (NodeId id = 0; id < old_.size(); ++id) {
            for (const NodeId input : old_[id].inputs) readers_[input] += live[id] ? 1 : 0;
            if (const auto mean = rewrites_.sumMomentsTogether ? meanOfVariance(old_, id) : std::nullopt)
                varianceOf_[*mean] = id;
            if (rewrites_.spreadStridedGradients && addsToSparseGradient(old_[id])) sparse_.insert(old_[id].inputs[0]);
        }
        for (NodeId id = 0; id < old_.size(); ++id) {
            new_.scope = old_[id].scope;
            new_.routine = old_[id].routine;
            if (!live[id] || variances_.contains(id)) continue;
            if (const auto found = attention.find(id); found != attention.end() && rewrites_.claims(found->second)) {
                new_.scope = found->second.scope;  // an importer makes the result's view for its reader
                replacements_[id] = carryOver(found->second).id;
            } else if (sparse_.contains(id) && readers_[id] == 1) {
                replacements_[id] = spreadGradient(old_[id]).id;
            } else {
                replacements_[id] = (varianceOf_.contains(id) ? replaceMoments(id) : replace(old_[id])).id;
            }
        }
        carryResults(old_, replacements_, new_);
        return std::move(new_);
    }

private:
    Value input(const Node& node, std::size_t slot) { return {&new_, replacements_[node.inputs[slot]]}; }

    Value replace(const Node& node) {
        using enum Definition::Kind;
        switch (node.op) {
            case Op::stopGradient: return input(node, 0);
            case Op::conv: return readsDoubledPixels(node) ? foldUpsampling(node) : carryOver(node);
            case Op::batchNorm: return replaceBatchNorm(node);
            case Op::leakyRelu:
                return input(node, 0) * node.attributes.number + relu(input(node, 0)) * (1 - node.attributes.number);
            case Op::meanRows: return asMean(sumRows(input(node, 0), node.shape), input(node, 0));
            case Op::meanChannels: return asMean(sumChannels(input(node, 0)), input(node, 0));
            case Op::softmax:
                if (!old_.hasMilderMasks && rewrites_.claims(node))
                    return carryOver(node);  // a mask's check reads the maximum
                return defined(softmax, input(node, 0), exp(spellLogSoftmax(input(node, 0))));
            case Op::logSoftmax: return defined(logSoftmax, input(node, 0), spellLogSoftmax(input(node, 0)));
            case Op::argmax: return replaceArgmax(input(node, 0));
            case Op::clampGradient: return canGateAfterPool(node) ? gateAfterPool(node) : carryOver(node);
            case Op::linear:
            case Op::cachedAttention: return withRoundedFactor(node);
            default: return carryOver(node);
        }
    }

    Value defined(Definition::Kind kind, Value x, Value y) {
        new_.definitions.push_back({kind, x.id, y.id});
        return y;
    }

    Value replaceArgmax(Value x) {
        new_.scope.wide = true;
        const Value index = spellArgmax(x);
        new_.markInteger(index.id);
        return index;
    }

    Value replaceMoments(NodeId mean) {
        new_.scope.wide = true;  // or the mean would take on the pivot's 16 bits
        const Value x = input(old_[mean], 0);
        const Moments moments = momentsInOnePass(x, old_[mean].shape);
        replacements_[varianceOf_.at(mean)] = defined(Definition::Kind::variance, x, moments.variance).id;
        variances_.insert(varianceOf_.at(mean));
        return defined(Definition::Kind::mean, x, moments.mean);
    }

    /// A contraction's inputs are narrow, which neither trained filters nor integers may become.
    bool readsCopy(const Node& node, std::size_t slot) const {
        const NodeId read = node.inputs[slot];
        const bool isFilters = slot == 1 && (node.op == Op::conv || node.op == Op::convDataGradient);
        return (isFilters && !constant_[read] && old_[read].op != Op::input) ||
               (kindOf(node.op) == OpKind::contraction && !isAttention(node.op) && old_[read].isWhole);
    }

    Value carryOver(const Node& node) {
        Node copy = node;
        for (NodeId& id : copy.inputs) id = replacements_[id];
        for (std::size_t slot = 0; rewrites_.convertFilters && slot < node.inputs.size(); ++slot) {
            if (readsCopy(node, slot))
                copy.inputs[slot] = apply(Op::convert, {input(node, slot)}, input(node, slot).shape()).id;
        }
        return {&new_, new_.add(std::move(copy))};
    }

    /// The rounding is a stored node of its own, so that the product's check starts from the very same values.
    Value withRoundedFactor(Node node) {
        const DataType type = rewrites_.factorTypeOf(node);
        const Value x = input(node, 0);
        for (NodeId& id : node.inputs) id = replacements_[id];
        if (type != DataType::float32 && new_[x.id].type == DataType::float32) {
            node.inputs[0] = apply(Op::convert, {x}, x.shape(), {.stream = static_cast<Index>(type)}).id;
            new_.setType(node.inputs[0], type);
        }
        return {&new_, new_.add(std::move(node))};
    }

    // Spelled as in the gradient's rule, so that the two share their nodes.
    Value replaceBatchNorm(const Node& node) {
        const Node whole{
            .op = Op::layerNorm, .inputs = {node.inputs[0]}, .shape = node.shape, .attributes = node.attributes};
        if (isLayerNorm(node) && rewrites_.claims(whole)) return carryOver(whole);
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

    /// Nothing else may read its moments, as a backward pass does.
    bool isLayerNorm(const Node& norm) const {
        const auto isLiteral = [&](std::size_t slot, double number) {
            return old_[norm.inputs[slot]].op == Op::literal && old_[norm.inputs[slot]].attributes.number == number;
        };
        const Node& mean = old_[norm.inputs[3]];
        const bool isOwnMean = mean.op == Op::meanChannels && mean.inputs[0] == norm.inputs[0];
        return isOwnMean && old_[norm.inputs[4]].op == Op::meanChannels && isLiteral(1, 1) && isLiteral(2, 0) &&
               readers_[norm.inputs[3]] == 2 && readers_[norm.inputs[4]] == 1;
    }

    bool readsDoubledPixels(const Node& conv) const {
        const Node& resize = old_[conv.inputs[0]];
        if (!rewrites_.foldUpsampling || resize.op != Op::resize || resize.attributes.resampling != Resampling::nearest)
            return false;
        const Shape& small = old_[resize.inputs[0]].shape;
        return resize.shape[1] == 2 * small[1] && resize.shape[2] == 2 * small[2] && !resize.isWhole &&
               conv.attributes.window == Window{3, 3, 1, 1, 1, 1, 1, 1} && constant_[conv.inputs[1]];
    }

    // The larger map is never stored, and each output takes four taps instead of nine.
    Value foldUpsampling(const Node& conv) {
        const Value x = input(old_[conv.inputs[0]], 0);
        const Value filters = apply(Op::spreadFilters, {input(conv, 1)}, {x.channels(), 4, 4, channelsOf(conv.shape)});
        return transposedConv(x, filters, {4, 4, 2, 2, 1, 1, 1, 1});
    }

    /// The later of the two has the sum as its epilogue.
    bool addsToSparseGradient(const Node& sum) const {
        if (sum.op != Op::add || sum.inputs[0] >= sum.inputs[1]) return false;
        const Node& first = old_[sum.inputs[0]];
        const Window& window = first.attributes.window;
        return first.op == Op::convDataGradient && old_[sum.inputs[1]].op == Op::convDataGradient &&
               window == Window{1, 1, window.strideY, window.strideX} && window != Window{};
    }

    Value spreadGradient(Node gradient) {
        const Shape whole = gradient.shape;
        const Shape& small = old_[gradient.inputs[0]].shape;
        const Window window = std::exchange(gradient.attributes.window, {});
        Strides places = Strides::of(whole).slice(1, 0, small[1]).slice(2, 0, small[2]);
        places.steps[1] *= std::min(window.strideY, whole[1]);  // a longer stride is never taken, and could overflow
        places.steps[2] *= std::min(window.strideX, whole[2]);
        gradient.shape = places.shape;
        return put(carryOver(gradient), places, whole);
    }

    bool canGateAfterPool(const Node& gate) const {
        const Node& spread = old_[gate.inputs[0]];
        return rewrites_.gateAfterPools && spread.op == Op::maxPoolGradient && readers_[gate.inputs[0]] == 1 &&
               old_[spread.inputs[1]].inputs[0] == gate.inputs[1];
    }

    // Only a window's maximum gets a gradient, and the pool's output is that value.
    Value gateAfterPool(const Node& gate) {
        const Node& spread = old_[gate.inputs[0]];
        const Value pooled = maxPool(input(gate, 1), spread.attributes.window);
        const Value dy = apply(Op::clampGradient, {input(spread, 0), pooled}, pooled.shape(), gate.attributes);
        new_.scope = spread.scope;
        return apply(Op::maxPoolGradient, {dy, input(spread, 1)}, spread.shape, spread.attributes);
    }

    bool canFold(const Node& norm) const {
        const Node& producer = old_[norm.inputs[0]];
        return rewrites_.foldBatchNorm && (producer.op == Op::conv || producer.op == Op::depthwise) &&
               readers_[norm.inputs[0]] == 1 && constant_[producer.inputs[1]] &&
               std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), [&](NodeId id) { return constant_[id]; });
    }

    const Graph& old_;
    const Rewrites& rewrites_;
    std::vector<bool> constant_;
    std::vector<NodeId> replacements_;
    std::vector<int> readers_;
    std::map<NodeId, NodeId> varianceOf_;  // by their means
    std::set<NodeId> variances_;           // that were replaced with their means
    std::set<NodeId> sparse_;              // data gradients that are mostly zeros
    Graph new_;
};

}  // namespace

Graph lower(const Graph& graph, const Rewrites& rewrites) {
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (isAttention(graph[id].op) && !rewrites.claims(graph[id]))
            return Lowering(spellAttention(graph, rewrites.claims), rewrites).run();
    }
    return Lowering(graph, rewrites).run();
}

void carryResults(const Graph& original, const std::vector<NodeId>& places, Graph& rewritten) {
    for (const auto& [role, name, node] : original.outputs) rewritten.outputs.push_back({role, name, places[node]});
    for (const auto& [target, value] : original.updates) rewritten.updates.push_back({places[target], places[value]});
    rewritten.replica = original.replica;
    rewritten.routines = original.routines;
    rewritten.isBuiltIn = original.isBuiltIn;
    rewritten.maskedOut = original.maskedOut;
    rewritten.hasMilderMasks = original.hasMilderMasks;
    rewritten.statesLevels = original.statesLevels;
    for (const auto& [kind, input, output] : original.definitions)
        rewritten.definitions.push_back({kind, places[input], places[output]});
}

Graph rewriteNodes(const Graph& graph, const NodeRewriter& rewrite) {
    Graph rewritten;
    std::vector<NodeId> places(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        Node node = graph[id];
        rewritten.scope = node.scope;
        rewritten.routine = node.routine;
        for (NodeId& input : node.inputs) input = places[input];
        places[id] = rewrite(rewritten, id, std::move(node));
    }
    carryResults(graph, places, rewritten);
    return rewritten;
}

std::vector<bool> constantNodes(const Graph& graph) {
    std::vector<bool> constant(graph.size(), true);
    for (const Update& update : graph.updates) constant[update.target] = constant[update.value] = false;
    for (NodeId id = 0; id < graph.size(); ++id) {
        // Random numbers are drawn anew in every pass, even by a graph that has not been told to advance yet.
        const bool varies = graph[id].op == Op::input || graph[id].op == Op::dropoutMask || graph[id].op == Op::noise;
        if (varies || !std::ranges::all_of(graph[id].inputs, [&](NodeId input) { return constant[input]; }))
            constant[id] = false;
    }
    return constant;
}

}  // namespace tensordyno
