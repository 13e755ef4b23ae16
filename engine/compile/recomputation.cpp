#include "engine/compile/recomputation.h"

#include <algorithm>
#include <set>

#include "engine/compile/fusion.h"
#include "engine/graph/lower.h"

namespace tensordyno {
namespace {

constexpr int longestChain = 3;     // of activations that are recomputed from one another, and so are all there at once
constexpr int mostOperators = 24;   // between one and what it is recomputed from
constexpr Index smallFraction = 8;  // a tensor this much smaller may as well be kept
constexpr Index fewestElements = 8192;  // that are worth a step of their own

/// Carries nodes over into a new graph, in any order that has each after its inputs.
class Copier {
public:
    explicit Copier(const Graph& graph) : old_(graph), places_(graph.size()) {}

    NodeId placeOf(NodeId id) const { return places_[id]; }

    template <class PlaceOfInput>
    NodeId add(Node node, PlaceOfInput placeOfInput) {
        for (NodeId& input : node.inputs) input = placeOfInput(input);
        new_.scope = node.scope;
        return new_.add(std::move(node));
    }

    template <class PlaceOfInput>
    void carry(NodeId id, PlaceOfInput placeOfInput) {
        places_[id] = add(old_[id], placeOfInput);
    }

    void carry(NodeId id) {
        carry(id, [&](NodeId input) { return places_[input]; });
    }

    Graph finish() {
        carryResults(old_, places_, new_);
        return std::move(new_);
    }

private:
    const Graph& old_;
    std::vector<NodeId> places_;
    Graph new_;
};

/// The first node after the backward pass; 0 if there is none.
NodeId endOfBackward(const Graph& graph) {
    NodeId end = graph.size();
    while (end > 0 && graph[end - 1].scope.stage != Stage::backward) --end;
    return end;
}

class Recomputer {
public:
    explicit Recomputer(const Graph& graph)
        : graph_(graph),
          fusion_(fuse(graph, Grouping::fused)),
          copier_(graph),
          needed_(graph.size()),
          chain_(graph.size()) {
        const NodeId end = endOfBackward(graph);
        for (const Output& output : graph.outputs) results_.insert(output.node);
        for (const Update& update : graph.updates) {
            results_.insert(update.value);
            if (update.value < end) overwritten_.insert(update.target);
        }
        for (NodeId id = 0; id < end; ++id) {
            if (isBackward(id) && fusion_.groupOf[id]) noteReads(id, fusion_.groups[*fusion_.groupOf[id]].first);
        }
        for (NodeId id = 0; id < end; ++id) {
            if (needed_[id] && !results_.contains(id) && elementsOf(graph[id].shape) >= fewestElements)
                chain_[id] = chainOf(id);
        }
    }

    Graph run() {
        std::multimap<NodeId, NodeId> due;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (isDropped(id)) due.emplace(*needed_[id], id);
        }
        for (NodeId id = 0; id < graph_.size(); ++id) {
            // Before the step that reads it begins, so that the reader can still be that step's epilogue.
            for (auto [entry, end] = due.equal_range(id); entry != end; ++entry) again(entry->second);
            copier_.carry(id,
                          [&](NodeId input) { return isBackward(id) ? forBackward(input) : copier_.placeOf(input); });
        }
        return copier_.finish();
    }

private:
    /// Of the step that computes it, if it has one of its own.
    bool isBackward(NodeId id) const {
        const NodeId first = fusion_.groupOf[id] ? fusion_.groups[*fusion_.groupOf[id]].first : id;
        return graph_[first].scope.stage == Stage::backward;
    }

    bool isDropped(NodeId id) const { return chain_[id] > 0; }

    void noteReads(NodeId reader, NodeId stepStart) {
        for (const NodeId input : graph_[reader].inputs) {
            if (fusion_.isInlined(graph_, input)) {
                noteReads(input, stepStart);
            } else if (fusion_.groupOf[input] && !isBackward(input)) {
                needed_[input] = std::min(needed_[input].value_or(stepStart), stepStart);
            }
        }
    }

    /// Whether a recomputation of `whole` can read the node as it is.
    bool isAtHand(NodeId id, NodeId whole) const {
        const bool isSmall = elementsOf(graph_[id].shape) * smallFraction <= elementsOf(graph_[whole].shape);
        return needed_[id] || results_.contains(id) || isSmall || fusion_.constant[id] ||
               kindOf(graph_[id].op) == OpKind::source;
    }

    bool isCheap(NodeId id) const {
        const Op op = graph_[id].op;
        return kindOf(op) == OpKind::pointwise || op == Op::concat || op == Op::averagePool;
    }

    /// How many activations are recomputed in a row to get this one; 0 if it is kept.
    int chainOf(NodeId id) const {
        int chain = 1;
        int operators = 0;
        for (std::vector open{id}; !open.empty();) {
            const NodeId node = open.back();
            open.pop_back();
            if (!isCheap(node) || ++operators > mostOperators) return 0;
            for (const NodeId input : graph_[node].inputs) {
                if (overwritten_.contains(input)) return 0;
                if (!isAtHand(input, id)) open.push_back(input);
                chain = std::max(chain, chain_[input] + 1);
            }
        }
        return chain <= longestChain ? chain : 0;
    }

    NodeId again(NodeId whole) { return again(whole, whole); }

    NodeId again(NodeId id, NodeId whole) {
        if (const auto known = copies_.find({id, whole}); known != copies_.end()) return known->second;
        Node node = graph_[id];
        node.scope.stage = Stage::backward;
        node.name = "again " + std::to_string(whole);  // or the graph would take it for the first computation
        return copies_[{id, whole}] = copier_.add(std::move(node), [&](NodeId input) {
            if (isDropped(input)) return again(input);
            return isAtHand(input, whole) ? copier_.placeOf(input) : again(input, whole);
        });
    }

    /// A formula that is inlined into backward steps must not lead them back to a dropped activation.
    NodeId forBackward(NodeId id) {
        if (isDropped(id)) return again(id);
        if (!fusion_.isInlined(graph_, id) || isBackward(id)) return copier_.placeOf(id);
        return copier_.add(graph_[id], [&](NodeId input) { return forBackward(input); });
    }

    const Graph& graph_;
    Fusion fusion_;
    Copier copier_;
    std::set<NodeId> results_;
    std::set<NodeId> overwritten_;               // by the forward pass, as running statistics are
    std::vector<std::optional<NodeId>> needed_;  // where the first backward step that reads an activation starts
    std::vector<int> chain_;
    std::map<std::pair<NodeId, NodeId>, NodeId> copies_;
};

}  // namespace

Graph postponeLargeGradients(Graph graph) {
    const auto isLarge = [&](NodeId id) {
        const Node& node = graph[id];
        return node.op == Op::convWeightGradient &&
               elementsOf(node.shape) >
                   elementsOf(graph[node.inputs[0]].shape) + elementsOf(graph[node.inputs[1]].shape);
    };
    bool anyIsLarge = false;
    for (NodeId id = 0; id < graph.size(); ++id) anyIsLarge = anyIsLarge || isLarge(id);
    if (!anyIsLarge) return graph;
    const NodeId end = endOfBackward(graph);
    std::vector<bool> waits(graph.size(), true);
    Copier copier(graph);
    for (NodeId id = 0; id < end; ++id) {
        waits[id] = isLarge(id) || std::ranges::any_of(graph[id].inputs, [&](NodeId input) { return waits[input]; });
        if (!waits[id]) copier.carry(id);
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (waits[id]) copier.carry(id);
    }
    return copier.finish();
}

Graph recomputeActivations(const Graph& graph) { return Recomputer(graph).run(); }

}  // namespace tensordyno
