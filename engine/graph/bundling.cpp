#include "engine/graph/bundling.h"

#include <utility>

#include "engine/graph/lower.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

constexpr Index narrowestTile = 16;

/// The most that waste no more, on zeros and on a tile's spare columns together, than the fewest that are allowed.
Index groupsPerBundle(const Geometry& g, Index multiple) {
    const Index groups = g.window.groups;
    const auto columnsOf = [&](Index count) { return roundUp(g.groupFilters() * count, narrowestTile); };
    Index best = groups;
    for (Index count = groups / 2; count > 0; --count) {
        const bool isAligned = g.groupChannels() * count % multiple == 0 && g.groupFilters() * count % multiple == 0;
        if (groups % count == 0 && isAligned && columnsOf(count) < columnsOf(best)) best = count;
    }
    return best;
}

/// Where the filters' values lie among the bundled ones: on the diagonal of each bundle.
Strides diagonalOf(const Geometry& g, Index count) {
    const Index lines = g.groupFilters() * g.window.taps();
    const Index width = count * g.groupChannels();
    return {.shape = {g.window.groups / count, count, lines, g.groupChannels()},
            .steps = {count * lines * width, lines * width + g.groupChannels(), width, 1}};
}

NodeId addBundled(Graph& graph, Node node, const Geometry& g, Index count) {
    const Shape bundled{g.filters, g.window.height, g.window.width, count * g.groupChannels()};
    node.attributes.window.groups /= count;
    node.attributes.number = static_cast<double>(count);
    if (node.op == Op::convWeightGradient) {
        const Shape own = std::exchange(node.shape, bundled);
        return take({&graph, graph.add(std::move(node))}, diagonalOf(g, count), own).id;
    }
    const DataType type = graph[node.inputs[1]].type;
    node.inputs[1] = put({&graph, node.inputs[1]}, diagonalOf(g, count), bundled).id;
    if (isLevels(type)) graph.setType(node.inputs[1], type);
    return graph.add(std::move(node));
}

}  // namespace

Graph bundleGroups(Graph lowered, Index multiple) {
    bool hasGroups = false;
    for (NodeId id = 0; id < lowered.size(); ++id) hasGroups = hasGroups || lowered[id].attributes.window.groups > 1;
    if (!hasGroups) return lowered;
    return rewriteNodes(lowered, [&](Graph& bundled, NodeId id, Node node) {
        const Index count = node.attributes.window.groups > 1 ? groupsPerBundle(lowered.geometry(id), multiple) : 1;
        return count > 1 ? addBundled(bundled, std::move(node), lowered.geometry(id), count)
                         : bundled.add(std::move(node));
    });
}

}  // namespace tensordyno
