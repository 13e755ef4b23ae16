#include "engine/compile/fusion.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/compile/recomputation.h"
#include "engine/compile/row_groups.h"
#include "engine/graph/lower.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostSiblings = 4;  // whose sums fit the shared memory of any GPU

class Fuser {
public:
    Fuser(const Graph& graph, Grouping grouping) : graph_(graph), grouping_(grouping), readers_(graph.size()) {
        fusion_.groupOf.resize(graph.size());
        fusion_.constant = constantNodes(graph);
        for (const Output& output : graph.outputs) kept_.insert(output.node);
        for (const Update& update : graph.updates) {
            kept_.insert(update.value);
            targetOf_[update.value] = update.target;
        }
        for (NodeId id = graph.size(); id-- > 0;) {
            if (!isLive(id)) continue;
            if (graph.hasMilderMasks && graph[id].op == Op::maxChannels) kept_.insert(id);  // a check reads it
            if (isLevels(graph[id].type)) kept_.insert(id);                                 // only storing it rounds it
            if (graph[id].type == DataType::mask) kept_.insert(id);
            for (const NodeId input : graph_[id].inputs) readers_[input].insert(id);
        }
        // Checks read both ends. A softmax's input that each of its steps computed anew could also differ between them.
        for (const Definition& definition : graph.definitions) {
            if (!isLive(definition.output)) continue;
            kept_.insert(definition.output);
            if (graph[definition.input].op != Op::view) kept_.insert(definition.input);
        }
    }

    Fusion run() {
        const std::set<NodeId> results = kept_;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            const OpKind kind = kindOf(graph_[id].op);
            if (!isLive(id) || fusion_.constant[id] || kind == OpKind::source) continue;
            if (kind != OpKind::pointwise) {
                placeMainOp(id);
            } else if (grouping_ != Grouping::unfused) {
                placePointwise(id);
            } else {
                place(id, std::nullopt, leavesOf(id));
            }
        }
        for (const NodeId id : kept_) {
            if (fusion_.groupOf[id]) fusion_.groups[*fusion_.groupOf[id]].outputs.push_back(id);
        }
        if (grouping_ != Grouping::byRows) return std::move(fusion_);
        for (const NodeId id : results) lastReader_[id] = fusion_.groups.size();
        return joinRowGroups(graph_, std::move(fusion_), lastReader_);
    }

private:
    /// Each says whether it is read through a view, which needs the whole of it stored first.
    using Leaves = std::map<NodeId, bool>;

    bool isLive(NodeId id) const { return kept_.contains(id) || !readers_[id].empty(); }

    /// What a node reads, seen through the nodes that are inlined.
    Leaves leavesOf(NodeId id) const {
        Leaves leaves;
        for (const NodeId input : graph_[id].inputs) {
            const Leaves own =
                fusion_.isInlined(graph_, input) ? leavesOf(input) : Leaves{{input, graph_[id].op == Op::view}};
            for (const auto& [leaf, isViewed] : own) leaves[leaf] = leaves[leaf] || isViewed;
        }
        return leaves;
    }

    std::optional<std::size_t> latestProducer(const Leaves& leaves) const {
        std::optional<std::size_t> latest;
        for (const auto& [leaf, isViewed] : leaves) latest = std::max(latest, fusion_.groupOf[leaf]);
        return latest;
    }

    void place(NodeId id, std::optional<std::size_t> group, const Leaves& leaves) {
        if (!group) {
            group = fusion_.groups.size();
            fusion_.groups.push_back({.first = id});
        }
        fusion_.groupOf[id] = group;
        for (const auto& [leaf, isViewed] : leaves) {
            if (fusion_.groupOf[leaf] != group) kept_.insert(leaf);
            lastReader_[leaf] = std::max(lastReader_[leaf], *group);
            if (isViewed) lastViewer_[leaf] = std::max(lastViewer_[leaf], *group);
        }
    }

    void placeMainOp(NodeId id) {
        const Leaves leaves = leavesOf(id);
        place(id, siblingGroup(id, leaves), leaves);
        fusion_.groups[*fusion_.groupOf[id]].mainOps.push_back(id);
        for (const auto& [leaf, isViewed] : leaves) {
            if (graph_[id].op == Op::sumRows && graph_[leaf].scope.stage == Stage::backward &&
                graph_[leaf].shape == graph_[graph_[id].inputs[0]].shape)
                lastSummer_[leaf] = *fusion_.groupOf[id];
        }
    }

    /// A group whose main operator reads the same data in the same way.
    std::optional<std::size_t> siblingGroup(NodeId id, const Leaves& leaves) const {
        const Node& node = graph_[id];
        if (node.op == Op::maxPoolIndex) {
            for (const NodeId reader : readers_[node.inputs[0]]) {
                if (graph_[reader].op == Op::maxPool && graph_[reader].attributes == node.attributes)
                    return fusion_.groupOf[reader];
            }
        }
        if (kindOf(node.op) != OpKind::reduce || fusion_.groups.empty()) return std::nullopt;
        const auto suits = [&](std::size_t group) {
            const Node& other = graph_[fusion_.groups[group].first];
            return other.op == node.op && other.shape == node.shape &&
                   graph_[other.inputs[0]].shape == graph_[node.inputs[0]].shape &&
                   fusion_.groups[group].mainOps.size() < mostSiblings && !crossesSubmission(id, group) &&
                   latestProducer(leaves) < group;
        };
        // The norms of a residual block's two branches sum the same gradient, far apart.
        for (const auto& [leaf, isViewed] : leaves) {
            const auto summer = lastSummer_.find(leaf);
            if (summer != lastSummer_.end() && suits(summer->second)) return summer->second;
        }
        const std::size_t last = fusion_.groups.size() - 1;
        return suits(last) ? std::optional(last) : std::nullopt;
    }

    // A node joins the last of the groups that it depends on, since everything else it needs is ready by then.
    void placePointwise(NodeId id) {
        const Leaves leaves = leavesOf(id);
        std::optional<std::size_t> group = latestProducer(leaves);
        if (group && !canJoin(id, *group, leaves)) group = fellowReader(id, leaves);
        if (mustBeStored(id) || (group && replacesAnOutput(id, *group))) place(id, group, leaves);
    }

    /// The last group, if it looks at the same tensor through a view, or is an update that reads the same gradient.
    /// That makes one step of a recurrent cell's gates, and one of a weight's moments.
    std::optional<std::size_t> fellowReader(NodeId id, const Leaves& leaves) const {
        const std::size_t last = fusion_.groups.size() - 1;
        const bool bothUpdate =
            graph_[id].scope.stage == Stage::update && graph_[fusion_.groups[last].first].scope.stage == Stage::update;
        const bool isFellow = std::ranges::any_of(leaves, [&](const auto& leaf) {
            const auto& lastGroups = bothUpdate ? lastReader_ : lastViewer_;
            const auto found = lastGroups.find(leaf.first);
            const bool counts = bothUpdate ? graph_[leaf.first].shape == graph_[id].shape : leaf.second;
            return counts && found != lastGroups.end() && found->second == last;
        });
        return isFellow && fusion_.groups[last].mainOps.empty() && canJoin(id, last, leaves) ? std::optional(last)
                                                                                             : std::nullopt;
    }

    /// Routines are recorded apart. So are the backward pass and the updates of replicas, which exchange their
    /// gradients in between.
    bool crossesSubmission(NodeId id, std::size_t group) const {
        const Node& first = graph_[fusion_.groups[group].first];
        return first.routine != graph_[id].routine ||
               (graph_.replica.sharesGradients && graph_[id].scope.stage == Stage::update &&
                first.scope.stage != Stage::update);
    }

    /// Whether the group's kernel can store the node in its type, or the blocks that it is there to be rounded to.
    bool canStore(NodeId id, const Group& group) const {
        const Op op = graph_[group.first].op;
        const auto isBlocks = [&](NodeId each) { return graph_[each].type == DataType::int8Blocks; };
        if (graph_[id].type == DataType::mask) return false;  // it is of stored values; see compound.h
        if (op == Op::linear)                                 // its threads do not hold whole blocks
            return !isBlocks(id) && (readers_[id].size() != 1 || !isBlocks(*readers_[id].begin()));
        return !isBlocks(id) || group.mainOps.empty() || kindOf(op) == OpKind::language;
    }

    /// On a GPU, a sum over rows may become part of a product's step.
    bool mayBeTuned(Op mainOp) const {
        return kindOf(mainOp) != OpKind::reduce || (mainOp == Op::sumRows && grouping_ == Grouping::byRows);
    }

    bool canJoin(NodeId id, std::size_t group, const Leaves& leaves) const {
        const Node& first = graph_[fusion_.groups[group].first];
        if (writesSomeRows(first.op) || !canStore(id, fusion_.groups[group])) return false;
        if (first.type == DataType::mask) return false;
        if (first.shape != graph_[id].shape || crossesSubmission(id, group)) return false;
        if (isRecomputed(first) != isRecomputed(graph_[id])) return false;
        const auto needsOwnOutputStored = [&](const auto& leaf) {
            return (leaf.second || isLevels(graph_[leaf.first].type)) && fusion_.groupOf[leaf.first] == group;
        };
        if (std::ranges::any_of(leaves, needsOwnOutputStored)) return false;
        // Steps with several kernels to choose from are run repeatedly, which an update in place would not survive.
        const bool updates = targetOf_.contains(id) || graph_[id].scope.stage == Stage::update;
        if (updates && !fusion_.groups[group].mainOps.empty() && mayBeTuned(first.op)) return false;
        if (!targetOf_.contains(id)) return true;
        const auto reader = lastReader_.find(targetOf_.at(id));
        const auto viewer = lastViewer_.find(targetOf_.at(id));
        return (reader == lastReader_.end() || reader->second <= group) &&
               (viewer == lastViewer_.end() || viewer->second < group);
    }

    bool replacesAnOutput(NodeId id, std::size_t group) const {
        return std::ranges::any_of(graph_[id].inputs, [&](NodeId input) {
            return fusion_.groupOf[input] == group && readers_[input].size() == 1 && !kept_.contains(input);
        });
    }

    bool mustBeStored(NodeId id) const {
        const auto canInline = [&](NodeId reader) {
            const OpKind kind = kindOf(graph_[reader].op);
            if (graph_[reader].op == Op::view) return false;
            // Where rounding decides which side of a bound a gate lies on, only its stored value can be checked.
            if (graph_[reader].op == Op::clampGradient && isRecomputed(graph_[id])) return false;
            return kind == OpKind::reduce || (kind == OpKind::pointwise && graph_[reader].shape == graph_[id].shape);
        };
        return kept_.contains(id) || !std::ranges::all_of(readers_[id], canInline) ||
               (readers_[id].size() > 1 && !isCheap(id));
    }

    /// Whether recomputing the node reads no more memory than loading it would.
    bool isCheap(NodeId id) const {
        const Node& node = graph_[id];
        const auto isFull = [&](const auto& leaf) { return leaf.second || graph_[leaf.first].shape == node.shape; };
        const bool isQuick = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply ||
                             node.op == Op::broadcast || node.op == Op::view || node.op == Op::equal ||
                             (node.op == Op::dropoutMask && grouping_ == Grouping::byRows);
        return isQuick && node.scope.stage != Stage::update && std::ranges::count_if(leavesOf(id), isFull) <= 1;
    }

    const Graph& graph_;
    Grouping grouping_;
    std::vector<std::set<NodeId>> readers_;
    std::set<NodeId> kept_;
    std::map<NodeId, NodeId> targetOf_;
    std::map<NodeId, std::size_t> lastReader_;
    std::map<NodeId, std::size_t> lastViewer_;
    std::map<NodeId, std::size_t> lastSummer_;  // of each gradient, over its rows
    Fusion fusion_;
};

}  // namespace

Fusion fuse(const Graph& graph, Grouping grouping) { return Fuser(graph, grouping).run(); }

}  // namespace tensordyno
