#include "engine/compile/row_groups.h"

#include <algorithm>
#include <set>
#include <span>

namespace tensordyno {
namespace {

constexpr std::size_t mostGroups = 6;
constexpr std::size_t mostReductions = 6;

// A row has at most one block, so a few long rows could not fill a GPU.
constexpr Index longRow = 8192;
constexpr Index fewestLongRows = 128;

bool reducesChannels(Op op) { return op == Op::sumChannels || op == Op::maxChannels; }

/// Where rounding decides which side of a jump a value lies on, only stored inputs can be checked.
bool jumps(const Node& node) {
    return node.isWhole || node.op == Op::equal || node.op == Op::greater || node.op == Op::floor ||
           node.op == Op::floorDivide || node.op == Op::clampGradient;
}

bool dependsOnPlace(Op op) { return op == Op::view || op == Op::dropoutMask || op == Op::noise; }

class Joiner {
public:
    Joiner(const Graph& graph, const Fusion& fusion) : graph_(graph), fusion_(fusion) {
        for (const Definition& definition : graph.definitions) checkedInputs_.insert(definition.input);
        for (const Update& update : graph.updates) updates_.insert(update.value);
    }

    /// The end of the groups from `first` on that become one.
    std::size_t endOfRun(std::size_t first) const {
        const std::size_t reduction = fusion_.groups[first].mainOps.empty() ? first + 1 : first;
        if (reduction == fusion_.groups.size()) return first + 1;
        const Node& reduced = graph_[fusion_.groups[reduction].first];
        if (!reducesChannels(reduced.op) || !hasSuitableRows(graph_[reduced.inputs[0]].shape)) return first + 1;
        std::size_t end = first;
        std::size_t mainOps = 0;
        for (; end < std::min(fusion_.groups.size(), first + mostGroups); ++end) {
            mainOps += fusion_.groups[end].mainOps.size();
            if (mainOps > mostReductions || !canJoin(first, end, reduced)) break;
        }
        return std::max(end, first + 1);
    }

private:
    static bool hasSuitableRows(const Shape& whole) {
        return channelsOf(whole) > 1 && (channelsOf(whole) <= longRow || rowsOf(whole) >= fewestLongRows);
    }

    /// What a group computes, and what it reads.
    struct Contents {
        std::set<NodeId> computed;
        std::set<NodeId> read;
    };

    void collect(NodeId id, std::size_t group, Contents& contents) const {
        if (fusion_.groupOf[id] != group && !fusion_.isInlined(graph_, id)) {
            contents.read.insert(id);
        } else if (contents.computed.insert(id).second) {
            for (const NodeId input : graph_[id].inputs) collect(input, group, contents);
        }
    }

    bool worksOnRowsOf(const Group& group, const Node& reduced) const {
        const Node& node = graph_[group.first];
        const Shape& whole = graph_[reduced.inputs[0]].shape;
        if (node.scope.stage == Stage::update || node.scope.stage != reduced.scope.stage) return false;
        if (group.mainOps.empty()) return node.shape == whole || node.shape == reduced.shape;
        return reducesChannels(node.op) && graph_[node.inputs[0]].shape == whole && node.shape == reduced.shape;
    }

    bool canJoin(std::size_t first, std::size_t group, const Node& reduced) const {
        if (!worksOnRowsOf(fusion_.groups[group], reduced)) return false;
        Contents contents;
        for (const NodeId output : fusion_.groups[group].outputs) collect(output, group, contents);
        const auto isOfRun = [&](NodeId id) { return fusion_.groupOf[id] >= first; };
        const auto isAnObstacle = [&](NodeId id) {
            const Node& node = graph_[id];
            return jumps(node) || infoOf(node.type).blockLength > 1 || updates_.contains(id) ||
                   (dependsOnPlace(node.op) && node.shape == reduced.shape) ||
                   (node.op == Op::view && isOfRun(node.inputs[0]));
        };
        const auto mustBeAnInput = [&](NodeId id) { return isOfRun(id) && checkedInputs_.contains(id); };
        return std::ranges::none_of(contents.computed, isAnObstacle) &&
               std::ranges::none_of(contents.read, mustBeAnInput) &&
               (group == first || std::ranges::any_of(contents.read, isOfRun));
    }

    const Graph& graph_;
    const Fusion& fusion_;
    std::set<NodeId> checkedInputs_;  // of definitions
    std::set<NodeId> updates_;
};

Group join(const Graph& graph, std::span<const Group> run, const std::function<bool(NodeId)>& isNeededLater) {
    Group joined;
    for (const Group& group : run) {
        joined.mainOps.insert(joined.mainOps.end(), group.mainOps.begin(), group.mainOps.end());
        std::ranges::copy_if(group.outputs, std::back_inserter(joined.outputs), isNeededLater);
    }
    joined.first = joined.mainOps.front();
    std::ranges::sort(joined.outputs, {}, [&](NodeId id) { return std::pair(-channelsOf(graph[id].shape), id); });
    return joined;
}

}  // namespace

Fusion joinRowGroups(const Graph& graph, Fusion fusion, const std::map<NodeId, std::size_t>& lastReader) {
    const Joiner joiner(graph, fusion);
    std::vector<Group> groups;
    std::vector<std::size_t> places;
    while (places.size() < fusion.groups.size()) {
        const std::size_t first = places.size();
        const std::size_t end = joiner.endOfRun(first);
        places.resize(end, groups.size());
        const auto run = std::span(fusion.groups).subspan(first, end - first);
        groups.push_back(run.size() == 1 ? run.front()
                                         : join(graph, run, [&](NodeId id) { return lastReader.at(id) >= end; }));
    }
    for (std::optional<std::size_t>& group : fusion.groupOf) {
        if (group) group = places[*group];
    }
    fusion.groups = std::move(groups);
    return fusion;
}

}  // namespace tensordyno
