#include "engine/graph/evaluation.h"

#include <algorithm>
#include <ranges>

#include "engine/graph/fill.h"
#include "engine/graph/weight_blocks.h"

namespace tensordyno {
namespace {

/// As storing them does, whatever type they are then held in.
void roundToLevels(DataType type, Index count, std::array<double, longestSegment>& values) {
    std::array<std::byte, longestSegment> levels{};
    infoOf(type).encode(values.data(), 0, count, levels.data());
    infoOf(type).decode(levels.data(), 0, count, values.data());
}

/// Rows from `firstRow` on, as a tensor of their own.
HostTensor evaluateRows(const Graph& graph, NodeId id, const KnownValues& known, const Layout& part, Index firstRow) {
    const Node& node = graph[id];
    if (kindOf(node.op) == OpKind::source && node.op != Op::literal) {
        if (isQuantised(node.type) && part.type != node.type && !node.fill.given)
            return evaluateRows(graph, id, known, Layout::dense(node.type, part.shape), firstRow).convertedTo(part);
        const bool continues = node.op == Op::input && !node.fill.given;
        return fillTensor(part, node.fill, node.name,
                          firstRow + (continues ? graph.replica.number * rowsOf(node.shape) : 0));
    }
    HostTensor tensor = HostTensor::zeros(part);
    forEachSegment(part.shape, [&](const Segment& segment) {
        Exact exact;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is written before it is read
        Evaluator(graph, known).evaluate(id, {firstRow + segment.row, segment.channel, segment.count}, exact);
        if (isLevels(node.type)) roundToLevels(node.type, segment.count, exact.values);
        tensor.write(segment, exact.values.data());
    });
    return tensor;
}

Layout someRowsOf(const Layout& layout, Index rows) { return {layout.type, {rows, layout.channels()}, layout.pitch}; }

bool liesAsWanted(const Node& node, const Layout& layout) {
    return !node.fill.stored.bytes.empty() && node.fill.storedType == layout.type && layout.pitch == layout.channels();
}

HostTensor sourceValue(const Graph& graph, NodeId id, bool onDemand) {
    const Node& node = graph[id];
    if (!node.fill.stored.bytes.empty())
        return startingValue(graph, id, Layout::dense(node.fill.storedType, node.shape));
    // Sources are exact in 32 bits.
    const Layout layout = Layout::dense(node.type == DataType::int32 ? node.type : DataType::float32, node.shape);
    return onDemand ? startingValueOnDemand(graph, id, layout) : evaluateRows(graph, id, {}, layout, 0);
}

/// With `onDemand`, the sources among them are generated only as far as they are read.
KnownValues inputsOf(const Graph& graph, NodeId id, bool onDemand) {
    std::map<NodeId, int> readers;  // of the nodes that it needs
    for (std::vector<NodeId> open{id}; !open.empty();) {
        const NodeId reader = open.back();
        open.pop_back();
        for (const NodeId input : graph[reader].inputs) {
            if (readers[input]++ == 0) open.push_back(input);
        }
    }
    KnownValues known;
    for (const NodeId needed : std::views::keys(readers)) {
        const Node& node = graph[needed];
        const bool isSource = kindOf(node.op) == OpKind::source && node.op != Op::literal;
        known.emplace(needed,
                      isSource ? sourceValue(graph, needed, onDemand)
                               : evaluateRows(graph, needed, known, Layout::dense(DataType::float64, node.shape), 0));
        for (const NodeId input : node.inputs) {
            if (--readers.at(input) == 0) known.erase(input);
        }
    }
    return known;
}

/// For each live node, the nodes whose values are no longer needed after it.
std::map<NodeId, std::vector<NodeId>> releaseSchedule(const Graph& graph) {
    const std::vector<bool> live = graph.liveNodes();
    std::vector<bool> neededLater(graph.size());
    for (const Output& output : graph.outputs) neededLater[output.node] = true;
    for (const Update& update : graph.updates) neededLater[update.value] = true;
    std::map<NodeId, std::vector<NodeId>> schedule;
    for (NodeId id = graph.size(); id-- > 0;) {
        if (!live[id]) continue;
        std::vector<NodeId>& released = schedule[id];
        for (const NodeId input : graph[id].inputs) {
            if (!neededLater[input]) released.push_back(input);
            neededLater[input] = true;
        }
    }
    return schedule;
}

}  // namespace

HostTensor startingValue(const Graph& graph, NodeId id, const Layout& layout) {
    if (liesAsWanted(graph[id], layout)) return HostTensor::viewing(layout, graph[id].fill.stored);
    return evaluateRows(graph, id, inputsOf(graph, id, false), layout, 0);
}

HostTensor startingValueOnDemand(const Graph& graph, NodeId id, const Layout& layout) {
    if (liesAsWanted(graph[id], layout)) return startingValue(graph, id, layout);
    const auto inputs = std::make_shared<KnownValues>(inputsOf(graph, id, true));
    return HostTensor::onDemand(layout, [&graph, id, layout, inputs](Index firstRow, Index rows, std::byte* to) {
        std::ranges::copy(evaluateRows(graph, id, *inputs, someRowsOf(layout, rows), firstRow).bytes(), to);
    });
}

void forEachStartingPiece(const Graph& graph, NodeId id, const Layout& layout,
                          const std::function<void(Index, std::span<const std::byte>)>& take) {
    constexpr Index pieceBytes = 16 << 20;
    const Index rowBytes = layout.rowBytes();
    const Index rowsAtOnce = std::max<Index>(pieceBytes / rowBytes, 1);
    const KnownValues inputs = inputsOf(graph, id, false);
    for (Index first = 0; first < layout.rows(); first += rowsAtOnce) {
        const Index rows = std::min(rowsAtOnce, layout.rows() - first);
        if (liesAsWanted(graph[id], layout)) {
            take(first * rowBytes, graph[id].fill.stored.bytes.subspan(first * rowBytes, rows * rowBytes));
        } else {
            take(first * rowBytes, evaluateRows(graph, id, inputs, someRowsOf(layout, rows), first).bytes());
        }
    }
}

KnownValues evaluateGraph(const Graph& graph, KnownValues given, const std::function<void(double)>& onProgress) {
    if (graph.routines.size() > 1 || graph.routines[0].repeats > 1) throw std::logic_error("the graph is not unrolled");
    KnownValues known = std::move(given);
    for (const auto& [id, released] : releaseSchedule(graph)) {
        if (!known.contains(id))
            known.emplace(id, evaluateRows(graph, id, known, Layout::dense(DataType::float64, graph[id].shape), 0));
        for (const NodeId input : released) known.erase(input);
        if (onProgress) onProgress(static_cast<double>(id + 1) / static_cast<double>(graph.size()));
    }
    return known;
}

Index evaluationBytes(const Graph& graph) {
    Index elements = 0;
    Index peak = 0;
    for (const auto& [id, released] : releaseSchedule(graph)) {
        elements += elementsOf(graph[id].shape);
        peak = std::max(peak, elements);
        for (const NodeId input : released) elements -= elementsOf(graph[input].shape);
    }
    return peak * bytesOf(DataType::float64);
}

}  // namespace tensordyno
