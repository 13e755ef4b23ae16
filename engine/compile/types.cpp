#include "engine/compile/types.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/graph/language_operators.h"
#include "engine/graph/weight_blocks.h"

namespace tensordyno {
namespace {

using enum DataType;
constexpr auto policies = std::to_array<TypePolicy>({
    {Precision::fp32, float32, float32},
    {Precision::tf32, float32, float32, true},
    {Precision::fp16, float16, float16},
    {Precision::bf16, bfloat16, bfloat16},
    {Precision::int8, float16, float16, false, true},  // these two are for graphs with a language model's operators
    {Precision::fp8, float16, float16},
});

bool isMainOp(Op op) {
    const OpKind kind = kindOf(op);
    return kind != OpKind::source && kind != OpKind::pointwise && kind != OpKind::reduce;
}

bool readsRowNumbers(Op op, std::size_t slot) {
    return (slot == 1 && (op == Op::gather || op == Op::gatherGradient)) || (slot == 2 && op == Op::writeRows) ||
           slot == positionSlotOf(op);
}

bool holdsIntegers(const Node& node) {
    const double number = node.attributes.number;
    if (node.op == Op::literal) return number == std::floor(number) && std::abs(number) <= infoOf(int32).largest;
    return node.isWhole || node.type == boolean || node.op == Op::greater || node.op == Op::equal;
}

bool hasIntegerArguments(const Graph& graph, const Node& node) {
    return std::ranges::all_of(node.inputs, [&](NodeId input) { return holdsIntegers(graph[input]); });
}

bool hasIntegerForm(const Graph& graph, const Node& node) {
    constexpr std::array closed{Op::add,   Op::subtract,      Op::multiply,  Op::floorDivide, Op::greater, Op::equal,
                                Op::clamp, Op::clampGradient, Op::broadcast, Op::convert,     Op::view};
    return kindOf(node.op) == OpKind::source ||
           (std::ranges::count(closed, node.op) > 0 && hasIntegerArguments(graph, node));
}

/// Main operators' kernels read and write only floats, and so do the epilogues that they fuse.
std::vector<bool> nodesOfMainOps(const Graph& graph, const Fusion& fusion) {
    std::vector<bool> touched(graph.size());
    for (const Group& group : fusion.groups) {
        const Node& first = graph[group.first];
        if (!isMainOp(first.op)) continue;
        for (const NodeId output : group.outputs) touched[output] = true;
        for (std::size_t slot = 0; slot < first.inputs.size(); ++slot) {
            if (!readsRowNumbers(first.op, slot) || graph[first.inputs[slot]].type == boolean)
                touched[first.inputs[slot]] = true;
        }
    }
    return touched;
}

void settleIntegers(Graph& graph, const Fusion& fusion) {
    const std::vector<bool> touched = nodesOfMainOps(graph, fusion);
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.type != int32 && node.type != boolean) continue;
        const bool lacksForm = node.type == int32 ? !hasIntegerForm(graph, node) : isMainOp(node.op);
        if (touched[id] || lacksForm || node.op == Op::literal) graph.setType(id, float32);
    }
}

std::vector<bool> factorNodes(const Graph& graph) {
    std::vector<bool> factors(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (kindOf(graph[id].op) != OpKind::contraction) continue;
        for (std::size_t slot = 0; slot < graph[id].inputs.size(); ++slot) {
            if (!readsRowNumbers(graph[id].op, slot)) factors[graph[id].inputs[slot]] = true;
        }
    }
    return factors;
}

/// Adds the activations that follow from the nodes that are marked.
void markActivations(const Graph& graph, std::vector<bool>& marked) {
    constexpr Index mostExactInSixteenBits = 256;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        const OpKind kind = kindOf(node.op);
        const bool isLongIndex = node.op == Op::maxPoolIndex && node.attributes.window.taps() > mostExactInSixteenBits;
        if (node.scope.wide || isLongIndex || isWeightGradient(node.op) || kind == OpKind::reduce) continue;
        const auto handsDown = [&](NodeId input) {
            return marked[input] &&
                   (kind != OpKind::pointwise || node.op == Op::view || graph[input].shape == node.shape);
        };
        if (kind == OpKind::window || std::ranges::any_of(node.inputs, handsDown)) marked[id] = true;
    }
}

/// State that is only a copy of an activation is stored like one. Returns whether there was any.
bool markCarriedState(const Graph& graph, std::vector<bool>& marked) {
    bool found = false;
    for (const auto& [target, value] : graph.updates) {
        const bool isCopy = graph[value].op == Op::convert || graph[value].op == Op::writeRows;
        if (isCopy && marked[value] && !marked[target] && !graph[target].scope.wide) marked[target] = found = true;
    }
    return found;
}

/// A language model's other activations stay float32, since real models overflow 16 bits between their layers.
void narrowCaches(Graph& graph, DataType type) {
    for (const auto& [target, value] : graph.updates) {
        if (graph[value].op != Op::cacheWrite) continue;
        graph.setType(target, type);
        graph.setType(value, type);
    }
}

}  // namespace

DataType factorTypeOf(const Graph& graph, const Node& node, const TypePolicy& policy, const CompileOptions& options) {
    const bool isLinear = node.op == Op::linear;
    const Index tokens =
        isLinear ? rowsOf(graph[node.inputs[node.inputs.size() > 2 ? 2 : 0]].shape) : node.attributes.heads.tokens;
    if (tokens > options.mostVectorRows || node.scope.wide) return policy.factors;
    return isLinear && policy.roundsToInt8 && isQuantised(graph[node.inputs[1]].type) ? int8Blocks : float32;
}

bool needsQuantising(const Graph& graph, Precision precision) {
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (kindOf(graph[id].op) == OpKind::language) return false;
    }
    return isEightBits(precision) && !graph.statesLevels;
}

TypePolicy policyOf(const Graph& graph, Precision precision, const CompileOptions& options) {
    if (graph.statesLevels && isEightBits(precision)) return {precision, float32, float32, false, true, true};
    if (needsQuantising(graph, precision))
        return {precision, options.besideLevels, options.besideLevels, false, false, true};
    return policies.at(std::ranges::find(policies, precision, &TypePolicy::precision) - policies.begin());
}

void assignTypes(Graph& graph, const Fusion& fusion, const TypePolicy& policy) {
    settleIntegers(graph, fusion);
    const std::vector<bool> factors = factorNodes(graph);
    std::vector<bool> narrow = factors;
    do {
        markActivations(graph, narrow);
    } while (markCarriedState(graph, narrow));
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (narrow[id] && graph[id].type == float32)
            graph.setType(id, factors[id] ? policy.factors : policy.activations);
    }
    narrowCaches(graph, policy.factors);
}

bool computesOnIntegers(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    if (node.op == Op::floorDivide) return true;
    if (node.op != Op::greater && node.op != Op::equal) return node.type == int32;
    return hasIntegerArguments(graph, node) &&
           std::ranges::any_of(node.inputs, [&](NodeId input) { return graph[input].type == int32; });
}

}  // namespace tensordyno
