#include "engine/graph/language_operators.h"

#include <algorithm>
#include <cmath>

namespace tensordyno {
namespace {

bool suitsHeads(Value x, const Heads& heads) {
    return heads.width % headWidthMultiple == 0 && heads.width <= mostHeadWidth && x.channels() % heads.width == 0 &&
           rowsOf(x.shape()) % heads.tokens == 0;
}

}  // namespace

Value linear(Value x, Value weights) {
    requireShapes(
        weights.shape().size() == 2 && x.channels() == weights.channels() && x.channels() % depthMultiple == 0,
        Op::linear, x.shape(), weights.shape());
    return apply(Op::linear, {x, weights}, {rowsOf(x.shape()), weights.shape()[0]});
}

Value linear(Value x, Value weights, Value choices) {
    const Index rows = elementsOf(choices.shape());
    const Shape shape = weights.shape();
    requireShapes(shape.size() == 3 && x.channels() == shape[2] && shape[2] % depthMultiple == 0 &&
                      shape[1] % depthMultiple == 0 &&
                      (rowsOf(x.shape()) == rows || rowsOf(x.shape()) == rowsOf(choices.shape())),
                  Op::linear, x.shape(), shape);
    return apply(Op::linear, {x, weights, choices}, {rows, shape[1]});
}

Value rmsNorm(Value x, Index width, double epsilon) {
    requireShapes(width % headWidthMultiple == 0 && x.channels() % width == 0, Op::rmsNorm, x.shape(), {width});
    return apply(Op::rmsNorm, {x}, x.shape(), {.number = epsilon, .heads = {.width = width}});
}

Value rotationTable(Graph& graph, Index positions, const std::vector<double>& frequencies, Pairing pairing,
                    double magnitude) {
    const Index pairs = std::ssize(frequencies);
    const auto entry = [=](Index position, Index channel) {
        const Index own = channel % (2 * pairs);
        const bool isFirst = pairing == Pairing::neighbours ? own % 2 == 0 : own < pairs;
        const double angle =
            static_cast<double>(position) * frequencies[pairing == Pairing::neighbours ? own / 2 : own % pairs];
        return magnitude * (channel < 2 * pairs ? std::cos(angle) : isFirst ? -std::sin(angle) : std::sin(angle));
    };
    return source(graph, Op::state, "rotations", {positions, 4 * pairs}, {.given = entry});
}

Value rotate(Value x, Value position, Value table, const Heads& heads) {
    requireShapes(suitsHeads(x, heads) && table.channels() == 2 * heads.width && table.shape()[0] >= heads.tokens,
                  Op::rotate, x.shape(), table.shape());
    return apply(Op::rotate, {x, position, table}, x.shape(), {.heads = heads});
}

Value cacheVariable(Graph& graph, const std::string& name, const Shape& shape) {
    return source(graph, Op::state, name, shape, {.deviation = 1});
}

Value cacheWrite(Value cache, Value x, Value position, std::optional<Value> table, const Heads& heads) {
    const Shape shape = cache.shape();
    requireShapes(shape.size() == 4 && suitsHeads(x, heads) && shape[2] >= heads.tokens && shape[3] == heads.width &&
                      x.shape() == Shape{shape[0] * heads.tokens, shape[1] * shape[3]} &&
                      (!table || table->shape() == Shape{shape[2], 2 * heads.width}),
                  Op::cacheWrite, shape, x.shape());
    std::vector inputs{cache, x, position};
    if (table) inputs.push_back(*table);
    const Value written = apply(Op::cacheWrite, inputs, shape, {.heads = heads});
    cache.graph->updates.push_back({cache.id, written.id});
    return written;
}

Value cachedAttention(Value queries, Value keys, Value values, Value position, double meanKeys) {
    const Shape shape = keys.shape();
    const Heads heads{.width = keys.channels(), .tokens = rowsOf(queries.shape()) / shape[0]};
    requireShapes(shape.size() == 4 && values.shape() == shape && heads.tokens > 0 && suitsHeads(queries, heads) &&
                      queries.channels() % (shape[1] * heads.width) == 0,
                  Op::cachedAttention, queries.shape(), shape);
    return apply(Op::cachedAttention, {queries, keys, values, position}, queries.shape(),
                 {.number = meanKeys, .heads = heads});
}

Value chooseExperts(Value logits, Index count) {
    requireShapes(count > 0 && count <= logits.channels() && logits.channels() <= mostExperts, Op::chooseExperts,
                  logits.shape(), {count});
    const Value choices = apply(Op::chooseExperts, {logits}, {rowsOf(logits.shape()), count});
    logits.graph->markInteger(choices.id);
    return choices;
}

Value mixExperts(Value rows, Value logits, Value choices) {
    requireShapes(rowsOf(rows.shape()) == elementsOf(choices.shape()) && rowsOf(logits.shape()) == choices.shape()[0],
                  Op::mixExperts, rows.shape(), choices.shape());
    return apply(Op::mixExperts, {rows, logits, choices}, {choices.shape()[0], rows.channels()});
}

std::optional<std::size_t> positionSlotOf(Op op) {
    switch (op) {
        case Op::rotate: return 1;
        case Op::cacheWrite: return 2;
        case Op::attention:
        case Op::attentionGradient:
        case Op::cachedAttention: return attentionNumberSlot;
        default: return std::nullopt;
    }
}

Index positionNamedBy(double number, Index capacity, Index tokens) {
    return number > 0 ? static_cast<Index>(std::min(number, static_cast<double>(capacity - tokens))) : 0;
}

}  // namespace tensordyno
