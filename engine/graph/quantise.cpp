#include "engine/graph/quantise.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/graph/evaluation.h"
#include "engine/graph/int8_blocks.h"
#include "engine/graph/lower.h"
#include "engine/graph/operators.h"

namespace tensordyno {
namespace {

constexpr double madeUpRange = 4;

double scaleOfRange(double largest, DataType levels) {
    return largest > smallestRounded ? largest / infoOf(levels).largest : 1;
}

/// Which activations are rounded, and which of them share a scale.
class Rounding {
public:
    explicit Rounding(const Graph& graph)
        : graph_(graph), constant_(constantNodes(graph)), leader_(graph.size()), keepsLevels_(graph.size()) {
        std::iota(leader_.begin(), leader_.end(), NodeId{0});
        for (const Definition& definition : graph.definitions) exact_.insert({definition.input, definition.output});
        for (const Update& update : graph.updates) exact_.insert(update.value);
        for (NodeId id = graph.size(); id-- > 0;) {
            if (multipliesLevels(id)) rounded_.insert(graph[id].inputs[0]);
            if (!isOnlyLevels(id)) continue;
            passThrough(id);
            roundShortcut(id);
        }
    }

    const std::set<NodeId>& rounded() const { return rounded_; }

    bool multipliesLevels(NodeId id) const {
        const Node& node = graph_[id];
        return (node.op == Op::conv || node.op == Op::depthwise) && isReal(id) && isReal(node.inputs[0]) &&
               !node.scope.wide && constant_[node.inputs[1]];
    }

    /// Then all of its readers get the rounded values.
    bool isOnlyLevels(NodeId id) const { return rounded_.contains(id) && mayBeOnlyLevels(id); }
    bool keepsLevels(NodeId id) const { return keepsLevels_[id]; }

    /// The last of the activations that share its scale.
    NodeId leaderOf(NodeId id) const { return leader_[id] == id ? id : leaderOf(leader_[id]); }

private:
    bool isReal(NodeId id) const {
        return !constant_[id] && !graph_[id].isWhole && graph_[id].type == DataType::float32;
    }

    bool mayBeOnlyLevels(NodeId id) const {
        const Shape& shape = graph_[id].shape;
        const bool isFeatureMap = shape.size() == 4 && shape[1] > 1 && shape[2] > 1;
        return isFeatureMap && isReal(id) && kindOf(graph_[id].op) != OpKind::source && !exact_.contains(id);
    }

    void passThrough(NodeId id) {
        const Node& node = graph_[id];
        keepsLevels_[id] = (node.op == Op::maxPool || node.op == Op::concat) &&
                           std::ranges::all_of(node.inputs, [&](NodeId input) { return mayBeOnlyLevels(input); });
        if (!keepsLevels_[id]) return;
        for (const NodeId input : node.inputs) {
            rounded_.insert(input);
            const auto [earlier, later] = std::minmax({leaderOf(input), leaderOf(id)});
            leader_[earlier] = later;
        }
    }

    /// The convolution whose result this is, with or without a bias.
    std::optional<NodeId> convolutionOf(NodeId id) const {
        if (graph_[id].op == Op::add && constant_[graph_[id].inputs[1]]) id = graph_[id].inputs[0];
        return multipliesLevels(id) ? std::optional(id) : std::nullopt;
    }

    /// Where two convolutions are added, the earlier one's result waits in memory.
    void roundShortcut(NodeId id) {
        const Node& sum = graph_[graph_[id].op == Op::clamp ? graph_[id].inputs[0] : id];
        if (sum.op != Op::add) return;
        const std::optional<NodeId> first = convolutionOf(sum.inputs[0]);
        const std::optional<NodeId> second = convolutionOf(sum.inputs[1]);
        const NodeId earlier = sum.inputs[first < second ? 0 : 1];
        if (first && second && first != second && mayBeOnlyLevels(earlier)) rounded_.insert(earlier);
    }

    const Graph& graph_;
    std::vector<bool> constant_;
    std::vector<NodeId> leader_;
    std::vector<bool> keepsLevels_;
    std::set<NodeId> rounded_;
    std::set<NodeId> exact_;  // that checks or later passes read
};

/// Of one convolution. They are found when first asked for, since planning needs no weights.
class FilterScales {
public:
    FilterScales(std::shared_ptr<const Graph> graph, NodeId convolution)
        : graph_(std::move(graph)), node_((*graph_)[convolution]) {}

    double of(Index filter, DataType levels) {
        std::call_once(found_, [this] { findRanges(); });
        return scaleOfRange(ranges_[filter], levels);
    }

private:
    void findRanges() {
        const Layout layout = Layout::dense(DataType::float32, (*graph_)[node_.inputs[1]].shape);
        const HostTensor filters = startingValue(*graph_, node_.inputs[1], layout);
        ranges_.resize(channelsOf(node_.shape));
        const Index taps = layout.rows() / std::ssize(ranges_);
        std::vector<double> scratch(layout.channels());
        for (Index row = 0; row < layout.rows(); ++row) {
            const double* values = filters.read({row, 0, layout.channels()}, scratch.data());
            for (Index channel = 0; channel < layout.channels(); ++channel) {
                double& range = ranges_[node_.op == Op::conv ? row / taps : channel];
                range = std::max(range, std::abs(values[channel]));
            }
        }
    }

    std::shared_ptr<const Graph> graph_;
    const Node& node_;
    std::once_flag found_;
    std::vector<double> ranges_;
};

class Quantiser {
public:
    Quantiser(const Graph& graph, DataType levels, const Ranges& ranges)
        : old_(std::make_shared<Graph>(graph)), type_(levels), rounding_(*old_), places_(graph.size()) {
        for (const NodeId id : rounding_.rounded()) {
            Grid& grid = grids_[rounding_.leaderOf(id)];
            grid.range = std::max(grid.range, ranges.contains(id) ? ranges.at(id) : madeUpRange);
            const bool isRectified = graph[id].op == Op::clamp && graph[id].attributes.low >= 0;
            grid.isSigned = grid.isSigned || !(isRectified || rounding_.keepsLevels(id));
        }
    }

    Graph run() {
        for (NodeId id = 0; id < old_->size(); ++id) {
            const Node& node = (*old_)[id];
            new_.scope = node.scope;
            new_.routine = node.routine;
            if (!rounding_.keepsLevels(id)) places_[id] = rounding_.multipliesLevels(id) ? convolve(id) : copy(node);
            if (rounding_.isOnlyLevels(id)) places_[id] = (levelsOf(id) * scaleOf(id)).id;
        }
        carryResults(*old_, places_, new_);
        return std::move(new_);
    }

private:
    /// The levels that some activations share.
    struct Grid {
        double range = 0;
        bool isSigned = false;
    };

    NodeId copy(Node node) {
        for (NodeId& input : node.inputs) input = places_[input];
        return new_.add(std::move(node));
    }

    // A source and no literal, so that layers that differ only in their scales share one tuning.
    Value scaleOf(NodeId id) {
        const NodeId leader = rounding_.leaderOf(id);
        return source(new_, Op::state, fmt::format("scale of activation {}", leader), {1},
                      {.mean = scaleOfRange(grids_.at(leader).range, type_)});
    }

    Value inverseOf(Value scale) { return literal(new_, 1) / scale; }

    Value levelsOf(NodeId id) {
        const auto key = std::pair(id, new_.routine);
        if (!levels_.contains(key)) {
            const Grid& grid = grids_.at(rounding_.leaderOf(id));
            const NodeId levels = rounding_.keepsLevels(id) ? onLevels((*old_)[id]) : round(id, grid);
            new_.setType(levels, grid.isSigned || type_ == DataType::float8 ? type_ : DataType::uint7);
            levels_[key] = levels;
        }
        return {&new_, levels_.at(key)};
    }

    NodeId onLevels(Node node) {
        for (NodeId& input : node.inputs) input = levelsOf(input).id;
        return new_.add(std::move(node));
    }

    /// Saturation does a ReLU's work too.
    NodeId round(NodeId id, const Grid& grid) {
        const Node& node = (*old_)[id];
        const double largest = infoOf(type_).largest;
        const bool saturationClamps = rounding_.isOnlyLevels(id) && node.op == Op::clamp && node.attributes.low == 0 &&
                                      node.attributes.high >= scaleOfRange(grid.range, type_) * largest * (1 - 1e-9);
        const Value x{&new_, places_[saturationClamps ? node.inputs[0] : id]};
        const double lowest = grid.isSigned && !saturationClamps ? -largest : 0;
        return clamp(x * inverseOf(scaleOf(id)), lowest, largest).id;
    }

    NodeId convolve(NodeId id) {
        Node node = (*old_)[id];
        const NodeId x = node.inputs[0];
        const Value filters{&new_, places_[node.inputs[1]]};
        const auto given = [scales = std::make_shared<FilterScales>(old_, id), type = type_](Index, Index filter) {
            return scales->of(filter, type);
        };
        const Value scales = source(new_, Op::state, fmt::format("scales of filters {}", filters.id),
                                    {channelsOf(node.shape)}, {.given = given});
        const Value levels = node.op == Op::conv
                                 ? apply(Op::scaleFilters, {filters, inverseOf(scales)}, filters.shape())
                                 : filters * inverseOf(scales);
        new_.setType(levels.id, type_);
        node.inputs = {levelsOf(x).id, levels.id};
        const Value scale = scales * scaleOf(x);
        return (Value{&new_, new_.add(std::move(node))} * scale).id;
    }

    std::shared_ptr<const Graph> old_;
    DataType type_;  // of signed levels
    Rounding rounding_;
    std::map<NodeId, Grid> grids_;  // by their leaders
    std::vector<NodeId> places_;
    std::map<std::pair<NodeId, std::size_t>, NodeId> levels_;  // routines share no computed node
    Graph new_;
};

}  // namespace

std::set<NodeId> activationsToRound(const Graph& lowered) { return Rounding(lowered).rounded(); }

Graph quantise(const Graph& lowered, Precision precision, const Ranges& ranges) {
    return Quantiser(lowered, precision == Precision::fp8 ? DataType::float8 : DataType::int8, ranges).run();
}

}  // namespace tensordyno
