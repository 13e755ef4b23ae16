// The operators of language models, which run only in inference. Activations have a row for each token, sequence after
// sequence. Like those of operators.h, these functions throw std::invalid_argument.
#pragma once

#include "engine/graph/operators.h"

namespace tensordyno {

/// A product's depth and a head's width are multiples of these, and a head is at most as wide as the third.
inline constexpr Index depthMultiple = 32;
inline constexpr Index headWidthMultiple = 16;
inline constexpr Index mostHeadWidth = 256;

/// At most this many experts can be chosen from.
inline constexpr Index mostExperts = 1024;

/// x times the transposed weights, which are [columns, depth] and may be of any type.
Value linear(Value x, Value weights);

/// The weights are [experts, columns, depth], and the choices [tokens, chosen], with no expert twice in a row. The
/// result has a row for each choice. So has x, or else one for each token.
Value linear(Value x, Value weights, Value choices);

/// Divides each stretch of `width` channels by its root mean square.
Value rmsNorm(Value x, Index width, double epsilon);

/// The constant that `rotate` reads. For each position it has a cosine for each channel of a head, and then a sine,
/// with the sign that the channel's partner gets.
Value rotationTable(Graph& graph, Index positions, const std::vector<double>& frequencies, Pairing pairing,
                    double magnitude = 1);

/// The rotary embedding. The position, one integer on the device, is that of each sequence's first token here.
Value rotate(Value x, Value position, Value table, const Heads& heads);

/// [sequences, heads, capacity, width]. It starts with random values, as if tokens had passed, so a position that is
/// read too early shows.
Value cacheVariable(Graph& graph, const std::string& name, const Shape& shape);

/// Writes x's heads to their positions, in place, and with a table rotates them on the way. Returns the cache as it is
/// then.
Value cacheWrite(Value cache, Value x, Value position, std::optional<Value> table, const Heads& heads);

/// Each query attends to its sequence's keys up to its own position. Neighbouring heads share a head of the caches.
/// `meanKeys` is how many that are on average, for counting.
Value cachedAttention(Value queries, Value keys, Value values, Value position, double meanKeys);

/// The numbers of each row's `count` largest logits, from the largest down; of equal ones, the first comes first.
Value chooseExperts(Value logits, Index count);

/// Sums each token's rows, weighted by the softmax of the chosen experts' logits.
Value mixExperts(Value rows, Value logits, Value choices);

/// Which input holds the position, if one does. In an attention with dropout it is the pass number instead.
std::optional<std::size_t> positionSlotOf(Op op);

/// As in the kernels, a number from which the tokens would not fit stands for the nearest that they do.
Index positionNamedBy(double number, Index capacity, Index tokens);

}  // namespace tensordyno
