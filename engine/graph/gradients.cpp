#include "engine/graph/gradients.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/graph/gradient_rules.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

std::vector<bool> dependsOnParameters(const Graph& graph) {
    std::vector<bool> depends(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        depends[id] = graph[id].op == Op::parameter ||
                      std::ranges::any_of(graph[id].inputs, [&](NodeId input) { return depends[input]; });
    }
    return depends;
}

/// One use of a node, and the gradient of that use's result.
struct Use {
    NodeId reader = 0;
    std::size_t slot = 0;
    Value gradient;
};

/// A recurrent layer uses its weights, and slices its input, once per time step. Adding up that many whole gradients
/// would take longer than the layer itself, so such uses wait, and are then stacked and treated as one.
class Backward {
public:
    explicit Backward(Graph& graph) : graph_(graph), wanted_(dependsOnParameters(graph)), readers_(graph.size()) {
        for (NodeId id = 0; id < graph.size(); ++id) {
            for (const NodeId input : graph[id].inputs) ++readers_[input];
        }
    }

    std::map<NodeId, Value> run(Value result, Value seed) {
        gradients_.emplace(result.id, seed);
        for (NodeId id = result.id + 1; id-- > 0;) {
            graph_.scope = graph_[id].scope;
            graph_.scope.stage = Stage::backward;
            if (auto waiting = waiting_.extract(id)) settle(id, std::move(waiting.mapped()));
            if (gradients_.contains(id)) handDown(id);
        }
        return std::move(gradients_);
    }

private:
    static constexpr int fewestToStack = 3;

    void handDown(NodeId id) {
        const Node node = graph_[id];
        for (std::size_t slot = 0; slot < differentiableInputs(node); ++slot) {
            const NodeId input = node.inputs[slot];
            if (!wanted_[input]) continue;
            const Use use{id, slot, gradients_.at(id)};
            if (readers_[input] >= fewestToStack && (isWeighing(use) || isSlicing(use))) {
                waiting_[input].push_back(use);
            } else {
                addAlone(input, use);
            }
        }
    }

    bool isWeighing(const Use& use) const {
        const Node& reader = graph_[use.reader];
        const bool isBias =
            reader.op == Op::add && graph_[reader.inputs[use.slot]].shape.size() == 1 && reader.shape.size() > 1;
        return isBias || (reader.op == Op::conv && use.slot == 1);
    }

    /// Along the first axis.
    bool isSlicing(const Use& use) const {
        const Node& reader = graph_[use.reader];
        const Shape& whole = graph_[reader.inputs[0]].shape;
        return reader.op == Op::view &&
               reader.attributes.view.axes == std::vector<ViewAxis>{{elementsOf(reader.shape)}} &&
               std::equal(whole.begin() + 1, whole.end(), reader.shape.begin() + 1, reader.shape.end());
    }

    void add(NodeId id, Value share) {
        const auto [total, isFirst] = gradients_.try_emplace(id, share);
        if (!isFirst) total->second = total->second + share;
    }

    void addAlone(NodeId id, const Use& use) {
        add(id, gradientOfInput({&graph_, use.reader}, use.gradient, use.slot));
    }

    void settle(NodeId id, std::vector<Use> uses) {
        std::ranges::reverse(uses);
        std::vector<Use> slices;
        std::map<std::tuple<Op, Shape, Shape, Window, bool>, std::vector<Use>> alike;
        for (const Use& use : uses) {
            const Node& reader = graph_[use.reader];
            const Shape& other = graph_[reader.inputs[0]].shape;
            (isSlicing(use) ? slices
                            : alike[{reader.op, reader.shape, other, reader.attributes.window, reader.scope.counted}])
                .push_back(use);
        }
        settleSlices(id, std::move(slices));
        for (const std::vector<Use>& group : std::views::values(alike)) settleWeighings(id, group);
    }

    static Value stackGradients(const std::vector<Use>& uses) {
        std::vector<Value> parts(uses.size());
        std::ranges::transform(uses, parts.begin(), &Use::gradient);
        return stack(parts);
    }

    void settleSlices(NodeId id, std::vector<Use> uses) {
        const auto startOf = [&](const Use& use) { return graph_[use.reader].attributes.view.sourceStart; };
        std::ranges::sort(uses, {}, startOf);
        Index covered = 0;
        const bool adjoin = std::ranges::all_of(uses, [&](const Use& use) {
            return startOf(use) == std::exchange(covered, covered + elementsOf(use.gradient.shape()));
        });
        if (adjoin && covered == elementsOf(graph_[id].shape)) {
            add(id, stackGradients(uses));
            return;
        }
        for (const Use& use : uses) addAlone(id, use);
    }

    void settleWeighings(NodeId id, const std::vector<Use>& uses) {
        const Node reader = graph_[uses[0].reader];
        const Shape shape = graph_[id].shape;
        graph_.scope.counted = reader.scope.counted;
        const Value dy = stackGradients(uses);
        if (reader.op == Op::add) {
            add(id, sumTo(dy, shape));
            return;
        }
        std::vector<Value> inputs(uses.size());
        std::ranges::transform(uses, inputs.begin(),
                               [&](const Use& use) { return Value{&graph_, graph_[use.reader].inputs[0]}; });
        add(id, apply(Op::convWeightGradient, {dy, stack(inputs)}, shape, reader.attributes));
    }

    Graph& graph_;
    std::vector<bool> wanted_;
    std::vector<int> readers_;
    std::map<NodeId, Value> gradients_;
    std::map<NodeId, std::vector<Use>> waiting_;
};

}  // namespace

std::map<NodeId, Value> differentiate(Value result, Value seed) { return Backward(*result.graph).run(result, seed); }

}  // namespace tensordyno
