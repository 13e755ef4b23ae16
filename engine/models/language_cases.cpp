// The operator table's cases for language models.
#include <cmath>

#include "engine/graph/language_operators.h"
#include "engine/models/operator_cases.h"

namespace tensordyno {
namespace {

Value input(Value x, const std::string& name, const Shape& shape) {
    return source(*x.graph, Op::input, name, shape, {.deviation = 1});
}

Value matrix(Value x, const std::string& name, Shape shape, DataType type) {
    shape.push_back(x.channels());
    const Value value = weights(x, name, shape, {.deviation = 1 / std::sqrt(x.channels())});
    x.graph->setType(value.id, type);
    return value;
}

/// As lowering does it in int8, so that every precision's table has those kernels.
Value rounded(Value x) {
    const Value blocks = apply(Op::convert, {x}, x.shape());
    x.graph->setType(blocks.id, DataType::int8Blocks);
    return blocks;
}

Value attendOverCache(Value x, Index sequences, Index cacheHeads, Index width, Pairing pairing, Index position) {
    Graph& graph = *x.graph;
    const Heads heads{width, rowsOf(x.shape()) / sequences, pairing};
    const Shape cache{sequences, cacheHeads, position + heads.tokens + 3, width};
    std::vector<double> frequencies(width / 2);
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) frequencies[pair] = std::pow(0.9, pair);
    const Value table = rotationTable(graph, cache[2], frequencies, pairing);
    const Value at = source(graph, Op::input, "position", {1}, {.mean = static_cast<double>(position)});
    graph.markInteger(at.id);
    const Shape rows{rowsOf(x.shape()), cacheHeads * width};
    const Value keys = cacheWrite(cacheVariable(graph, "keys", cache), input(x, "new keys", rows), at, table, heads);
    const Value values = cacheWrite(cacheVariable(graph, "values", cache), input(x, "new values", rows), at, {}, heads);
    return cachedAttention(rotate(x, at, table, heads), keys, values, at, static_cast<double>(position + heads.tokens));
}

Value mixture(Value x, bool rounds) {
    const Value logits = input(x, "logits", {rowsOf(x.shape()), 7});
    const Value choices = chooseExperts(logits, 3);
    const Value up = linear(rounds ? rounded(x) : x, matrix(x, "up", {7, 96}, DataType::q40), choices);
    return x + mixExperts(linear(up, matrix(up, "down", {7, x.channels()}, DataType::q40), choices), logits, choices);
}

OperatorCase inferenceOnly(std::string name, Shape shape, std::function<Value(Value)> forward) {
    return {std::move(name), std::move(shape), std::move(forward), {Mode::inference}};
}

}  // namespace

std::vector<OperatorCase> linearCasesOf(DataType type) {
    const auto product = [=](Value x) { return plusBias(linear(x, matrix(x, "weights", {77}, type))); };
    const std::string name = "linear " + std::string(infoOf(type).name);
    const Index depth = infoOf(type).blockLength > depthMultiple ? 768 : 544;
    std::vector cases{inferenceOnly(name + " of one row", {1, depth}, product),
                      inferenceOnly(name + " on tiles", {70, depth}, product)};
    if (infoOf(type).blockLength > 1)
        cases.push_back(inferenceOnly(name + " in int8", {1, depth}, [=](Value x) { return product(rounded(x)); }));
    return cases;
}

std::vector<OperatorCase> languageCases() {
    const auto project = [](Value x, DataType type) { return linear(x, matrix(x, "weights", {40}, type)); };
    return {
        inferenceOnly("rmsNormIntoBlocks", {7, 2304},
                      [=](Value x) {
                          return project(rounded(rmsNorm(x, 2304, 1e-5) * weights(x, "gains", {2304})), DataType::q6k);
                      }),
        inferenceOnly("rmsNormOfHeads", {11, 144}, [](Value x) { return rmsNorm(x, 48, 1e-6); }),
        inferenceOnly("attentionOfOneToken", {2, 6 * 64},
                      [=](Value x) {
                          return project(rounded(attendOverCache(x, 2, 2, 64, Pairing::neighbours, 200)),
                                         DataType::q50);
                      }),
        inferenceOnly(
            "attentionOfAPrompt", {2 * 37, 2 * 128},
            [=](Value x) { return project(attendOverCache(x, 2, 1, 128, Pairing::halves, 100), DataType::q4k); }),
        inferenceOnly("expertsOfTwoTokens", {2, 64}, [](Value x) { return mixture(x, true); }),
        inferenceOnly("expertsOfAPrompt", {90, 64}, [](Value x) { return mixture(x, false); }),
    };
}

}  // namespace tensordyno
