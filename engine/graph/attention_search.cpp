#include "engine/graph/attention_search.h"

#include <algorithm>
#include <set>

#include "engine/graph/lower.h"

namespace tensordyno {
namespace {

constexpr Index pack = 8;

/// As [items, heads, tokens, width].
Shape stackOf(const Shape& shape) {
    const Index tokens = shape[shape.size() - 2];
    const Index matrices = rowsOf(shape) / tokens;
    const Index items = shape.size() > 2 ? shape.front() : 1;
    return {items, matrices / items, tokens, shape.back()};
}

HeadStrides denseStrides(const Shape& stack) {
    return {0, stack[1] * stack[2] * stack[3], stack[2] * stack[3], stack[3]};
}

/// If the view fills a whole stack from a tensor of that shape, and moves whole packs.
std::optional<HeadStrides> stridesThrough(const View& view, const Shape& stack, const Shape& source) {
    if (view.count() != elementsOf(stack) || channelsOf(source) % pack != 0) return std::nullopt;
    const HeadStrides dense = denseStrides(stack);
    const Index start = view.sourceStart;
    const auto stepOf = [&](Index extent, Index step) {
        return extent > 1 ? view.sourceOf(step).value_or(0) - start : 0;
    };
    const HeadStrides found{start, stepOf(stack[0], dense.item), stepOf(stack[1], dense.head),
                            stepOf(stack[2], dense.token)};
    const View rebuilt = View::of({{stack[0], dense.item, found.item},
                                   {stack[1], dense.head, found.head},
                                   {stack[2], dense.token, found.token},
                                   {stack[3], 1, 1}},
                                  0, start);
    const bool suits = std::ranges::all_of(std::array{start, found.item, found.head, found.token},
                                           [](Index step) { return step >= 0 && step % pack == 0; });
    return suits && rebuilt == view ? std::optional(found) : std::nullopt;
}

class Finder {
public:
    explicit Finder(const Graph& graph) : graph_(graph), constant_(constantNodes(graph)), readers_(graph.size()) {
        const std::vector<bool> live = graph.liveNodes();
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (!live[id]) continue;
            for (const NodeId input : graph[id].inputs) readers_[input].insert(id);
        }
        for (const Output& output : graph.outputs) readers_[output.node].insert(outside);
        for (const Update& update : graph.updates) readers_[update.value].insert(outside);
    }

    std::optional<std::pair<NodeId, Node>> around(NodeId weights) const {
        Found found;
        Attention& attention = found.attention;
        const NodeId scores = withoutScale(graph_[weights].inputs[0], attention.scale);
        const std::optional<NodeId> mixed = soleReader(weights);
        if (!mixed || !isProduct(*mixed, Transposed::none) || !isProduct(scores, Transposed::second))
            return std::nullopt;
        const NodeId values = graph_[*mixed].inputs[1];
        if (values == weights || !isPrivate(scores, weights)) return std::nullopt;

        const Shape stack = stackOf(graph_[*mixed].shape);
        attention = {stack[0], stack[1], stack[2], channelsOf(graph_[scores].shape), stack[3], attention.scale};
        if (attention.width % pack != 0 || graph_.matmulSizes(scores).depth != attention.width) return std::nullopt;
        for (const NodeId factor : graph_[scores].inputs) addSource(found, withoutScale(factor, attention.scale));
        addSource(found, values);
        const NodeId result = addResult(attention, *mixed);
        return std::pair(result, Node{.op = Op::attention,
                                      .inputs = found.sources,
                                      .shape = graph_[result].shape,
                                      .attributes = {.attention = std::make_shared<Attention>(attention)},
                                      .scope = graph_[*mixed].scope});
    }

private:
    static constexpr NodeId outside = std::numeric_limits<NodeId>::max();

    struct Found {
        Attention attention;
        std::vector<NodeId> sources;
    };

    std::optional<NodeId> soleReader(NodeId id) const {
        const std::set<NodeId>& readers = readers_[id];
        return readers.size() == 1 && !readers.contains(outside) ? std::optional(*readers.begin()) : std::nullopt;
    }

    bool isProduct(NodeId id, Transposed transposed) const {
        const Node& node = graph_[id];
        return node.op == Op::matmul && node.attributes.transposed == transposed && !constant_[id] && !node.isWhole;
    }

    /// Goes back past the factors that are literals, and gathers them.
    NodeId withoutScale(NodeId id, double& scale) const {
        for (;;) {
            const Node& node = graph_[id];
            if (constant_[id] || (node.op != Op::multiply && node.op != Op::divide)) return id;
            const std::size_t slot = node.op == Op::multiply && graph_[node.inputs[0]].op == Op::literal ? 0 : 1;
            const Node& factor = graph_[node.inputs[slot]];
            if (factor.op != Op::literal) return id;
            scale *= node.op == Op::multiply ? factor.attributes.number : 1 / factor.attributes.number;
            id = node.inputs[1 - slot];
        }
    }

    /// Whether all that follows from the scores ends in the weights.
    bool isPrivate(NodeId scores, NodeId weights) const {
        if (scores == weights) return true;
        return std::ranges::all_of(readers_[scores],
                                   [&](NodeId reader) { return reader <= weights && isPrivate(reader, weights); });
    }

    void addSource(Found& found, NodeId id) const {
        const Node& node = graph_[id];
        const Shape stack = stackOf(node.shape);
        const std::optional<HeadStrides> through =
            node.op == Op::view && !constant_[id]
                ? stridesThrough(node.attributes.view, stack, graph_[node.inputs[0]].shape)
                : std::nullopt;
        found.attention.strides.at(found.sources.size()) = through.value_or(denseStrides(stack));
        found.sources.push_back(through ? node.inputs[0] : id);
    }

    /// Returns the view that rearranges the whole of the result, if there is one.
    NodeId addResult(Attention& attention, NodeId mixed) const {
        const Shape stack = stackOf(graph_[mixed].shape);
        attention.strides.back() = denseStrides(stack);
        const std::optional<NodeId> reader = soleReader(mixed);
        if (!reader || graph_[*reader].op != Op::view || elementsOf(graph_[*reader].shape) != elementsOf(stack))
            return mixed;
        const Node& view = graph_[*reader];
        const std::optional<HeadStrides> through = stridesThrough(view.attributes.view.inverse(), stack, view.shape);
        if (through) attention.strides.back() = *through;
        return through ? *reader : mixed;
    }

    const Graph& graph_;
    std::vector<bool> constant_;
    std::vector<std::set<NodeId>> readers_;
};

}  // namespace

std::map<NodeId, Node> findAttention(const Graph& graph) {
    const Finder finder(graph);
    std::map<NodeId, Node> all;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].op != Op::softmax) continue;
        if (const auto found = finder.around(id)) all.insert(*found);
    }
    return all;
}

}  // namespace tensordyno
