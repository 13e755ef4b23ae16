#include "engine/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "engine/graph/lower.h"

namespace tensordyno {
namespace {

struct OpFacts {
    Op op;
    OpKind kind;
    std::string_view name;
};

using enum OpKind;
constexpr auto opFacts = std::to_array<OpFacts>({
    {Op::input, source, "input"},
    {Op::parameter, source, "parameter"},
    {Op::state, source, "state"},
    {Op::literal, source, "literal"},
    {Op::conv, contraction, "convolution"},
    {Op::convDataGradient, contraction, "data gradient"},
    {Op::convWeightGradient, contraction, "weight gradient"},
    {Op::matmul, contraction, "matrix product"},
    {Op::attention, contraction, "attention"},
    {Op::attentionGradient, contraction, "attention gradient"},
    {Op::depthwise, window, "depthwise convolution"},
    {Op::depthwiseDataGradient, window, "depthwise data gradient"},
    {Op::depthwiseWeightGradient, window, "depthwise weight gradient"},
    {Op::maxPool, window, "max pool"},
    {Op::maxPoolIndex, window, "max pool index"},
    {Op::maxPoolGradient, window, "max pool gradient"},
    {Op::averagePool, window, "average pool"},
    {Op::averagePoolGradient, window, "average pool gradient"},
    {Op::resize, window, "resize"},
    {Op::resizeGradient, window, "resize gradient"},
    {Op::concat, copy, "concatenation"},
    {Op::stack, copy, "stack"},
    {Op::gather, copy, "lookup"},
    {Op::gatherGradient, copy, "lookup gradient"},
    {Op::writeRows, copy, "write of rows"},
    {Op::sumRows, reduce, "sum over rows"},
    {Op::sumChannels, reduce, "sum over channels"},
    {Op::maxChannels, reduce, "maximum over channels"},
    {Op::add, pointwise, "add"},
    {Op::subtract, pointwise, "subtract"},
    {Op::multiply, pointwise, "multiply"},
    {Op::divide, pointwise, "divide"},
    {Op::exp, pointwise, "exp"},
    {Op::log, pointwise, "log"},
    {Op::sqrt, pointwise, "sqrt"},
    {Op::rsqrt, pointwise, "rsqrt"},
    {Op::tanh, pointwise, "tanh"},
    {Op::sigmoid, pointwise, "sigmoid"},
    {Op::erf, pointwise, "erf"},
    {Op::sin, pointwise, "sin"},
    {Op::cos, pointwise, "cos"},
    {Op::floor, pointwise, "floor"},
    {Op::floorDivide, pointwise, "floor division"},
    {Op::greater, pointwise, "greater"},
    {Op::equal, pointwise, "equal"},
    {Op::clamp, pointwise, "clamp"},
    {Op::clampGradient, pointwise, "clamp gradient"},
    {Op::broadcast, pointwise, "broadcast"},
    {Op::convert, pointwise, "convert"},
    {Op::dropoutMask, pointwise, "dropout mask"},
    {Op::noise, pointwise, "noise"},
    {Op::view, pointwise, "view"},
    {Op::softmax, row, "softmax"},
    {Op::layerNorm, row, "layer norm"},
    {Op::linear, language, "linear layer"},
    {Op::rmsNorm, language, "RMS norm"},
    {Op::rotate, language, "rotary embedding"},
    {Op::cacheWrite, language, "write to the cache"},
    {Op::cachedAttention, language, "attention over the cache"},
    {Op::chooseExperts, language, "choice of experts"},
    {Op::mixExperts, language, "mix of experts"},
    {Op::scaleFilters, hostOnly, "scale filters"},
    {Op::spreadFilters, hostOnly, "spread filters"},
    {Op::meanRows, hostOnly, "mean over rows"},
    {Op::meanChannels, hostOnly, "mean over channels"},
    {Op::batchNorm, hostOnly, "batch norm"},
    {Op::leakyRelu, hostOnly, "leaky ReLU"},
    {Op::logSoftmax, hostOnly, "log-softmax"},
    {Op::argmax, hostOnly, "argmax"},
    {Op::stopGradient, hostOnly, "stop gradient"},
});
static_assert(std::ranges::is_sorted(opFacts, {}, &OpFacts::op) &&
              opFacts.size() == static_cast<std::size_t>(Op::stopGradient) + 1);

template <class Number>
Number countMacs(const Graph& graph, NodeId id) {
    const Op op = graph[id].op;
    const auto product = [](Index first, Index second) {
        return static_cast<Number>(first) * static_cast<Number>(second);
    };
    if (op == Op::matmul) return product(elementsOf(graph[id].shape), graph.matmulSizes(id).depth);
    if (op == Op::attention) return product(elementsOf(graph[id].shape), 2 * graph[id].attributes.attention->keys);
    if (op == Op::attentionGradient)  // without the products that it repeats
        return product(elementsOf(graph[graph[id].inputs[1]].shape), 4 * graph[id].attributes.attention->keys);
    if (op == Op::linear) return product(elementsOf(graph[id].shape), channelsOf(graph[graph[id].inputs[0]].shape));
    if (op == Op::cachedAttention)
        return product(elementsOf(graph[id].shape), static_cast<Index>(2 * graph[id].attributes.number));
    const bool isDepthwise =
        op == Op::depthwise || op == Op::depthwiseDataGradient || op == Op::depthwiseWeightGradient;
    if (!isDepthwise && kindOf(op) != OpKind::contraction) return 0;
    const Geometry g = graph.geometry(id);
    const auto bundled = std::max<Index>(static_cast<Index>(graph[id].attributes.number), 1);  // its zeros do not count
    return product(g.outPixels() * g.filters, g.window.taps() * (isDepthwise ? 1 : g.groupChannels() / bundled));
}

}  // namespace

OpKind kindOf(Op op) { return opFacts.at(static_cast<std::size_t>(op)).kind; }
std::string_view nameOf(Op op) { return opFacts.at(static_cast<std::size_t>(op)).name; }

bool isDataGradient(Op op) {
    return op == Op::convDataGradient || op == Op::depthwiseDataGradient || op == Op::maxPoolGradient ||
           op == Op::averagePoolGradient || op == Op::resizeGradient;
}

bool isWeightGradient(Op op) {
    return op == Op::convWeightGradient || op == Op::depthwiseWeightGradient || op == Op::gatherGradient;
}

Geometry geometryOf(Op op, const Window& window, const Shape& first, const Shape& second, const Shape& output) {
    if (isDataGradient(op)) return Geometry::of(output, first, window);
    if (isWeightGradient(op)) return Geometry::of(second, first, window);
    return Geometry::of(first, output, window);
}

NodeId Graph::add(Node node) {
    const auto isOfOtherRoutine = [&](NodeId id) {
        return kindOf(nodes_[id].op) != OpKind::source && nodes_[id].routine != routine;
    };
    if (std::ranges::any_of(node.inputs, isOfOtherRoutine))
        throw std::invalid_argument("routines can share only weights and state");
    const auto [place, isNew] = known_.try_emplace(
        {node.op, node.inputs, node.shape, node.attributes, node.name, node.inputs.empty() ? 0 : routine},
        nodes_.size());
    if (isNew) {
        node.routine = routine;
        node.scope = scope;
        nodes_.push_back(std::move(node));
        requireWithinLimits(place->second);
    }
    return place->second;
}

void Graph::markInteger(NodeId id) {
    Node& node = nodes_[id];
    node.isWhole = node.scope.wide = true;
    node.type = DataType::int32;
}

void Graph::beginRoutine(std::string name, Index repeats) {
    if (!nodes_.empty()) routines.emplace_back();
    routines.back() = {std::move(name), repeats};
    routine = routines.size() - 1;
}

void Graph::requireWithinLimits(NodeId id) {
    if (size() > limits.nodes)
        throw std::invalid_argument(fmt::format("the model takes more than {} operations", limits.nodes));
    requireAtMost(nodes_[id].shape, limits.elements);
    macs_ += countMacs<double>(*this, id);
    if (macs_ > limits.macs)
        throw std::invalid_argument(fmt::format("a pass takes more than {:.0e} multiplications", limits.macs));
}

std::optional<NodeId> Graph::findSource(std::string_view name) const {
    const auto found = std::ranges::find(nodes_, name, &Node::name);
    if (found == nodes_.end()) return std::nullopt;
    return static_cast<NodeId>(found - nodes_.begin());
}

const Output& Graph::output(Role role) const {
    const auto found = std::ranges::find(outputs, role, &Output::role);
    if (found == outputs.end()) throw std::logic_error("the graph has no such output");
    return *found;
}

Geometry Graph::geometry(NodeId id) const {
    const Node& node = nodes_[id];
    return geometryOf(node.op, node.attributes.window, nodes_[node.inputs.front()].shape,
                      nodes_[node.inputs.back()].shape, node.shape);
}

MatmulSizes Graph::matmulSizes(NodeId id) const {
    const Node& node = nodes_[id];
    return MatmulSizes::of(nodes_[node.inputs[0]].shape, node.shape, node.attributes.transposed);
}

std::vector<bool> Graph::liveNodes() const {
    std::vector<bool> live(size());
    for (const Output& result : outputs) live[result.node] = true;
    for (const Update& update : updates) live[update.target] = live[update.value] = true;
    for (NodeId id = size(); id-- > 0;) {
        if (!live[id]) continue;
        for (const NodeId input : nodes_[id].inputs) live[input] = true;
    }
    return live;
}

Index Graph::macs(NodeId id) const { return countMacs<Index>(*this, id); }

std::vector<Index> Graph::macsOfPass() const {
    const std::vector<bool> live = liveNodes();
    const std::vector<bool> constant = constantNodes(*this);
    std::vector<Index> counts(size());
    for (NodeId id = 0; id < size(); ++id)
        counts[id] =
            live[id] && !constant[id] && nodes_[id].scope.counted ? macs(id) * routines[nodes_[id].routine].repeats : 0;
    return counts;
}

Index Graph::totalMacs() const {
    const std::vector<Index> counts = macsOfPass();
    return std::reduce(counts.begin(), counts.end());
}

}  // namespace tensordyno
