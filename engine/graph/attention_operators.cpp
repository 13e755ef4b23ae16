#include "engine/graph/attention_operators.h"

#include <fmt/format.h>

#include <cmath>

namespace tensordyno {
namespace {

// Its weight is zero even in float64, and it still fits float16.
constexpr double hiddenScore = -30000;

HeadStrides stridesOf(const HeadView& view) {
    const std::vector<Index>& steps = view.strides.steps;
    return {view.strides.start, steps[0], steps[1], steps[2]};
}

Value applyAttention(const HeadView& queries, const HeadView& keys, const HeadView& values, Attention attention,
                     std::optional<Value> number = {}) {
    const Shape& asked = queries.strides.shape;
    const Index tokens = keys.strides.shape[2];
    for (const HeadView* each : {&keys, &values})
        requireShapes(each->strides.shape == Shape{asked[0], asked[1], tokens, asked[3]}, Op::attention, asked,
                      each->strides.shape);
    Shape shape = queries.tensor.shape();
    shape.back() = asked[1] * asked[3];
    attention.items = asked[0];
    attention.heads = asked[1];
    attention.queries = asked[2];
    attention.keys = tokens;
    attention.width = asked[3];
    attention.scale = static_cast<float>(1 / std::sqrt(attention.width));  // as an exported file holds it
    attention.strides = {stridesOf(queries), stridesOf(keys), stridesOf(values),
                         HeadStrides{0, asked[2] * shape.back(), asked[3], shape.back()}};
    std::vector inputs{queries.tensor, keys.tensor, values.tensor};
    if (number) inputs.push_back(*number);
    return apply(Op::attention, inputs, shape, {.attention = std::make_shared<Attention>(attention)});
}

/// Equal nodes are shared, so a gradient reads the weights that its attention has stored.
class Speller {
public:
    Speller(Graph& graph, const Node& node) : graph_(graph), node_(node), a_(*node.attributes.attention) {}

    Value forward() const {
        const Value mixed = matmul(dropped(weights()), part(2));
        return take(mixed, Strides::of(mixed.shape()).transpose({0, 2, 1, 3}), node_.shape);
    }

    Value gradient() const {
        const Value dy = take(input(2), stridesOf(3));
        const Value y = weights();
        const Value ofWeights = dropped(matmul(dy, part(2), Transposed::second));
        const Value ofScores = y * (ofWeights - sumChannels(ofWeights * y));
        const Value ofValues = placed(matmul(dropped(y), dy, Transposed::first), 2);
        const Value ofKeys = placed(matmul(ofScores, part(0) * a_.scale, Transposed::first), 1);
        return placed(matmul(ofScores, part(1)) * a_.scale, 0) + ofKeys + ofValues;
    }

private:
    Value input(std::size_t slot) const { return {&graph_, node_.inputs[slot]}; }

    Strides stridesOf(std::size_t slot) const {
        const auto [start, item, head, token] = a_.strides.at(slot);
        return {{a_.items, a_.heads, slot % 3 == 0 ? a_.queries : a_.keys, a_.width}, {item, head, token, 1}, start};
    }

    Value part(std::size_t slot) const { return take(input(node_.op == Op::attention ? slot : 0), stridesOf(slot)); }
    Value placed(Value x, std::size_t slot) const { return put(x, stridesOf(slot), node_.shape); }

    Value mask() const {
        const Value rows = source(graph_, Op::state, fmt::format("causal_mask_{}", a_.keys), {1, 1, a_.keys, a_.keys},
                                  {.given = [](Index query, Index key) { return key > query ? hiddenScore : 0; }});
        return a_.mask == Mask::causal ? rows : gather(rows, input(attentionNumberSlot));
    }

    Value weights() const {
        const Value scores = matmul(part(0) * a_.scale, part(1), Transposed::second);
        return softmax(a_.mask == Mask::none ? scores : scores + mask());
    }

    Value dropped(Value x) const {
        if (!a_.drops()) return x;
        return x * apply(Op::dropoutMask, {input(attentionNumberSlot)}, x.shape(),
                         {.number = a_.keep, .stream = a_.stream});
    }

    Graph& graph_;
    const Node& node_;
    const Attention& a_;
};

}  // namespace

HeadView headsOf(Value x, Index heads, Index part, Index parts) {
    const Shape shape = x.shape();
    requireShapes(x.channels() % (parts * heads) == 0, Op::attention, shape, {parts, heads});
    const Strides all = Strides::of({shape[0], rowsOf(shape) / shape[0], parts * heads, x.channels() / parts / heads});
    return {x, all.slice(2, part * heads, heads).transpose({0, 2, 1, 3})};
}

Value attention(const HeadView& queries, const HeadView& keys, const HeadView& values) {
    return applyAttention(queries, keys, values, {});
}

Value attentionUpTo(Value position, const HeadView& queries, const HeadView& keys, const HeadView& values) {
    requireShapes(queries.strides.shape[2] == 1, Op::attention, queries.strides.shape, position.shape());
    return applyAttention(queries, keys, values, {.mask = Mask::upToPosition}, position);
}

Value selfAttention(Value x, Index heads, Mask mask, double keep) {
    return applyAttention(headsOf(x, heads, 0, 3), headsOf(x, heads, 1, 3), headsOf(x, heads, 2, 3),
                          {.mask = mask, .keep = static_cast<float>(keep), .stream = static_cast<Index>(x.id)},
                          keep < 1 ? std::optional(passNumber(*x.graph)) : std::nullopt);
}

Graph spellAttention(const Graph& graph, const Claims& claims) {
    return rewriteNodes(graph, [&](Graph& spelled, NodeId id, Node node) {
        if (!isAttention(node.op) || claims(graph[id])) return spelled.add(std::move(node));
        const Speller speller(spelled, node);
        return (node.op == Op::attention ? speller.forward() : speller.gradient()).id;
    });
}

}  // namespace tensordyno
