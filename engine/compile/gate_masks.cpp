#include "engine/compile/gate_masks.h"

#include <map>

#include "engine/compile/fusion.h"
#include "engine/graph/lower.h"
#include "engine/graph/operators.h"

namespace tensordyno {
namespace {

constexpr Index channelsPerWord = 16;

bool isGateOfClamp(const Graph& graph, const Node& node) {
    if (node.op != Op::clampGradient || node.scope.stage != Stage::backward) return false;
    const Node& clamp = graph[node.inputs[1]];
    return clamp.op == Op::clamp && clamp.attributes == node.attributes && clamp.shape == node.shape;
}

/// A product's epilogue gets no mask, since the vendors' libraries could then not fuse it.
std::vector<bool> clampsToMask(const Graph& graph) {
    const Fusion fusion = fuse(graph, Grouping::byRows);
    std::vector<bool> masked(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!isGateOfClamp(graph, graph[id])) continue;
        const NodeId clamp = graph[id].inputs[1];
        if (!fusion.groupOf[clamp] || graph[clamp].isWhole || channelsOf(graph[clamp].shape) % channelsPerWord != 0)
            continue;
        const Group& group = fusion.groups[*fusion.groupOf[clamp]];
        masked[clamp] = group.mainOps.empty() && group.outputs == std::vector{clamp};
    }
    return masked;
}

NodeId addMask(Graph& graph, NodeId clamp) {
    const NodeId one = literal(graph, 1).id;
    return graph.add({.op = Op::clampGradient,
                      .inputs = {one, clamp},
                      .shape = graph[clamp].shape,
                      .attributes = graph[clamp].attributes,
                      .type = DataType::mask});
}

}  // namespace

Graph maskGates(const Graph& graph) {
    const std::vector<bool> masked = clampsToMask(graph);
    std::map<NodeId, NodeId> masks;
    return rewriteNodes(graph, [&](Graph& result, NodeId id, Node node) {
        if (isGateOfClamp(graph, graph[id]) && masks.contains(node.inputs[1])) {
            node.inputs[1] = masks.at(node.inputs[1]);
            node.attributes = {.high = unbounded};
        }
        const NodeId place = result.add(std::move(node));
        if (masked[id]) masks[place] = addMask(result, place);
        return place;
    });
}

}  // namespace tensordyno
