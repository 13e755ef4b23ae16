// The cases of the operator table for attention.
#include <cmath>

#include "engine/graph/attention_operators.h"
#include "engine/models/operator_cases.h"

namespace tensordyno {
namespace {

Value attend(Value x) {
    const Value keys = weights(x, "keys", {2, 3, 37, x.channels()}, {0, 0.3});
    return matmul(softmax(matmul(x, keys, Transposed::second)), weights(x, "values", {2, 3, 37, 10}));
}

/// As a file spells it: the heads are views of one product. In inference, all but that product is one step.
Value attendToItself(Value x, Index heads, Index width) {
    const Value projected = convolve(x, 3 * heads * width, {});
    const auto part = [&](Index which) { return take(projected, headsOf(projected, heads, which, 3).strides); };
    const Value mixed = matmul(softmax(matmul(part(0) * (2 / std::sqrt(width)), part(1), Transposed::second)), part(2));
    return take(mixed, Strides::of(mixed.shape()).transpose({0, 2, 1, 3}),
                {x.shape()[0], x.shape()[1], 1, heads * width});
}

Value attendToOthers(Value x) {
    const Value scores = matmul(x, weights(x, "keys", {2, 7, x.channels()}), Transposed::second);
    return plusBias(matmul(softmax(scores * -0.5), weights(x, "values", {2, 7, x.channels()})));
}

Value memoryOf(Value x, Index tokens) {
    return source(*x.graph, Op::input, "memory", {x.shape()[0], tokens, 1, 2 * x.channels()}, {.deviation = 1});
}

Value attendToMemory(Value x, Index heads, Index tokens) {
    const Value memory = memoryOf(x, tokens);
    return attention(headsOf(x, heads), headsOf(memory, heads, 0, 2), headsOf(memory, heads, 1, 2));
}

Value attendToCache(Value x) {
    const Value position = source(*x.graph, Op::input, "position", {1}, {.mean = 70});
    x.graph->markInteger(position.id);
    const Value memory = memoryOf(x, 90);
    return attentionUpTo(position, headsOf(x, 3), headsOf(memory, 3, 0, 2), headsOf(memory, 3, 1, 2));
}

}  // namespace

std::vector<OperatorCase> attentionCases() {
    const std::vector inference{Mode::inference};
    return {
        {"attention", {2, 3, 35, 18}, attend},
        {"selfAttention", {2, 21, 1, 8}, [](Value x) { return attendToItself(x, 3, 16); }},
        {"selfAttentionOfManyKeys", {1, 133, 1, 8}, [](Value x) { return attendToItself(x, 1, 64); }, inference},
        {"crossAttention", {2, 19, 48}, attendToOthers},
        {"causalAttention", {1, 75, 1, 192}, [](Value x) { return selfAttention(x, 1, Mask::causal); }},
        {"attentionWithDropout",
         {2, 37, 1, 144},
         [](Value x) { return selfAttention(x, 2, Mask::none, 0.8); },
         {Mode::training}},
        {"attentionOfNarrowHeads", {2, 3, 7, 80}, [](Value x) { return attendToMemory(x, 2, 131); }, inference},
        {"attentionOfWideHeads", {1, 19, 1, 320}, [](Value x) { return attendToMemory(x, 2, 37); }, inference},
        {"attentionUpToAPosition", {2, 1, 1, 96}, attendToCache, inference},
    };
}

OperatorCase attentionCaseOf(Index width, Index queries) {
    return {"attention" + std::to_string(width),
            {2, queries, 1, 2 * width},
            [](Value x) { return attendToMemory(x, 2, 77); },
            {Mode::inference}};
}

}  // namespace tensordyno
