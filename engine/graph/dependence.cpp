#include "engine/graph/dependence.h"

#include <algorithm>

#include "engine/graph/evaluation.h"
#include "engine/graph/fill.h"
#include "engine/graph/reference.h"

namespace tensordyno {
namespace {

struct Place {
    NodeId node = 0;
    Index element = 0;
};

class Walker {
public:
    explicit Walker(const Graph& graph) : graph_(graph), varies_(graph.size()) {
        for (NodeId id = 0; id < graph.size(); ++id) {
            varies_[id] = graph[id].op == Op::input ||
                          std::ranges::any_of(graph[id].inputs, [&](NodeId input) { return varies_[input]; });
        }
    }

    Index below(Index end) { return static_cast<Index>(randomBits(0, draws_++) % end); }

    /// Nothing if it ends in a constant or in padding.
    std::optional<Place> walk(std::optional<Place> place) {
        while (place && varies_[place->node] && graph_[place->node].op != Op::input) place = stepBack(*place);
        return place && varies_[place->node] ? place : std::nullopt;
    }

private:
    std::optional<Place> stepBack(Place place) {
        const Node& node = graph_[place.node];
        if (node.op == Op::concat || node.op == Op::stack) return intoPart(node, place.element);
        if (node.op == Op::gather) return intoLookup(node, place.element);
        const std::size_t slot = chooseInput(node);
        const std::optional<Index> element = sourceOf(place, slot);
        return element ? std::optional(Place{node.inputs[slot], *element}) : std::nullopt;
    }

    std::size_t chooseInput(const Node& node) {
        if (node.op == Op::batchNorm && graph_[node.inputs[3]].shape.size() == 1) return 0;
        std::vector<std::size_t> slots;
        for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
            if (varies_[node.inputs[slot]]) slots.push_back(slot);
        }
        return slots[below(std::ssize(slots))];
    }

    std::optional<Index> sourceOf(Place place, std::size_t slot) {
        const Node& node = graph_[place.node];
        const Shape& from = graph_[node.inputs[slot]].shape;
        const Index row = place.element / channelsOf(node.shape);
        const Index channel = place.element % channelsOf(node.shape);
        const Index width = channelsOf(from);
        switch (node.op) {
            case Op::view: return node.attributes.view.sourceOf(place.element);
            case Op::matmul: return intoFactor(place.node, row, channel, slot);
            case Op::sumRows:
            case Op::meanRows: {
                const Index group = rowsOf(from) / rowsOf(node.shape);
                return (row * group + below(group)) * width + channel;
            }
            case Op::sumChannels:
            case Op::meanChannels:
            case Op::maxChannels:
            case Op::argmax:
            case Op::softmax:
            case Op::logSoftmax: return row * width + below(width);
            default: break;
        }
        if (kindOf(node.op) == OpKind::contraction || kindOf(node.op) == OpKind::window)
            return intoWindow(place.node, row, channel, slot);
        if (from == node.shape) return place.element;
        const Access access = accessOf(from, node.shape);
        return access.row(row) * width + (access.perChannel ? channel : 0);
    }

    std::optional<Index> intoWindow(NodeId id, Index row, Index channel, std::size_t slot) {
        const Node& node = graph_[id];
        const Shape& from = graph_[node.inputs[slot]].shape;
        const Index width = channelsOf(from);
        if (slot == 1 && node.op == Op::conv)
            return channel * (elementsOf(from) / from[0]) + below(elementsOf(from) / from[0]);
        if (slot == 1) return below(rowsOf(from)) * width + channel;
        const Geometry geometry = graph_.geometry(id);
        std::vector<Index> rows;
        const auto add = [&](Index /*tap*/, Index source) { rows.push_back(source); };
        if (node.op == Op::resize) {
            Resize{geometry, node.attributes.resampling, false}.forEachTermOf(
                row, [&](Index source, double) { add(0, source); });
        } else if (isDataGradient(node.op)) {
            geometry.forEachOutputOf(row, add);
        } else {
            geometry.forEachInputOf(row, add);
        }
        if (rows.empty()) return std::nullopt;
        const Index source = rows[below(std::ssize(rows))];
        return source * width + (kindOf(node.op) == OpKind::contraction ? below(width) : channel);
    }

    Index intoFactor(NodeId id, Index row, Index column, std::size_t slot) {
        const MatmulSizes sizes = graph_.matmulSizes(id);
        const Transposed transposed = graph_[id].attributes.transposed;
        const Index group = row / sizes.rows;
        const Index k = below(sizes.depth);
        const Index line = group * sizes.depth + k;
        if (slot == 0)
            return transposed == Transposed::first ? line * sizes.rows + row % sizes.rows : row * sizes.depth + k;
        return transposed == Transposed::second ? (group * sizes.columns + column) * sizes.depth + k
                                                : line * sizes.columns + column;
    }

    Place intoPart(const Node& node, Index element) const {
        const Index whole = node.op == Op::concat ? channelsOf(node.shape) : elementsOf(node.shape);
        Index within = element % whole;
        for (auto part = node.inputs.begin();; ++part) {
            const Shape& shape = graph_[*part].shape;
            const Index size = node.op == Op::concat ? channelsOf(shape) : elementsOf(shape);
            if (within < size) return {*part, element / whole * size + within};
            within -= size;
        }
    }

    /// Which row the data picks is not known, so then only the picking number is followed.
    Place intoLookup(const Node& node, Index element) {
        const NodeId numbers = node.inputs[1];
        const Index width = channelsOf(node.shape);
        const Index row = element / width;
        if (varies_[numbers]) return {numbers, row};
        const Layout layout = Layout::dense(DataType::float32, graph_[numbers].shape);
        if (!numbers_.contains(numbers)) numbers_.emplace(numbers, startingValue(graph_, numbers, layout));
        const auto picked =
            static_cast<Index>(numbers_.at(numbers).at(row / layout.channels(), row % layout.channels()));
        return {node.inputs[0], picked * width + element % width};
    }

    const Graph& graph_;
    std::vector<bool> varies_;
    KnownValues numbers_;
    std::uint64_t draws_ = 0;
};

}  // namespace

std::vector<Sources> sampleDependence(const Graph& graph) {
    constexpr std::size_t starts = 48;
    constexpr int walks = 32;
    Walker walker(graph);
    std::vector<Sources> samples(graph.outputs.empty() ? 0 : starts);
    for (std::size_t index = 0; index < samples.size(); ++index) {
        const NodeId output = graph.outputs[index % graph.outputs.size()].node;
        const Place start{output, walker.below(elementsOf(graph[output].shape))};
        for (int walk = 0; walk < walks; ++walk) {
            if (const std::optional<Place> end = walker.walk(start)) samples[index][end->node].push_back(end->element);
        }
    }
    return samples;
}

}  // namespace tensordyno
