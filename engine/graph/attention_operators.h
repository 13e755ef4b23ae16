// Attention as one operator, and as the simpler ones that it stands for.
#pragma once

#include "engine/graph/lower.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {

/// Some elements of a tensor, as [items, heads, tokens, width].
struct HeadView {
    Value tensor;
    Strides strides;
};

/// For a tensor whose first axis is the items, and whose rows hold `parts` sets of heads side by side.
HeadView headsOf(Value x, Index heads, Index part = 0, Index parts = 1);

/// The result has the rows of the queries' tensor, with the heads side by side. It has no gradient.
Value attention(const HeadView& queries, const HeadView& keys, const HeadView& values);

/// For one query of each head, which sees the keys up to the position.
Value attentionUpTo(Value position, const HeadView& queries, const HeadView& keys, const HeadView& values);

/// Each row holds a token's queries, keys and values. Dropout keeps a share of the weights.
Value selfAttention(Value x, Index heads, Mask mask = Mask::none, double keep = 1);

/// The same pass, with simpler operators for each attention and each of its gradients that is not claimed.
Graph spellAttention(const Graph& graph, const Claims& claims = [](const Node&) { return false; });

}  // namespace tensordyno
