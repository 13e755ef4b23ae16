#include "engine/graph/routines.h"

#include <algorithm>
#include <set>

#include "engine/graph/evaluation.h"
#include "engine/graph/rearranging.h"

namespace tensordyno {
namespace {

class Unrolling {
public:
    explicit Unrolling(const Graph& graph) : old_(graph), places_(graph.size()) {}

    Graph run() && {
        for (NodeId id = 0; id < old_.size(); ++id) {
            if (kindOf(old_[id].op) == OpKind::source) places_[id] = copy(id);
        }
        for (std::size_t routine = 0; routine < old_.routines.size(); ++routine) {
            for (Index repeat = 0; repeat < old_.routines[routine].repeats; ++repeat) runOnce(routine);
        }
        for (const auto& [role, name, node] : old_.outputs) new_.outputs.push_back({role, name, places_[node]});
        new_.isBuiltIn = old_.isBuiltIn;
        return std::move(new_);
    }

private:
    Value input(NodeId id, std::size_t slot) { return {&new_, places_[old_[id].inputs[slot]]}; }

    NodeId copy(NodeId id) {
        Node node = old_[id];
        new_.scope = node.scope;
        if (node.op == Op::convert) return input(id, 0).id;
        if (node.op == Op::writeRows) return stackWritten(id).id;
        for (NodeId& each : node.inputs) each = places_[each];
        return new_.add(std::move(node));
    }

    Value stackWritten(NodeId id) {
        const Value rows = input(id, 1);
        const Value whole = input(id, 0);
        const Index count = whole.shape()[0] / rows.shape()[0];
        std::vector<Value>& blocks = blocksOf_[old_[id].inputs[0]];
        if (!isStacked_.contains(whole.id)) blocks.clear();
        while (std::ssize(blocks) < count)
            blocks.push_back(slice(whole, 0, std::ssize(blocks) * rows.shape()[0], rows.shape()[0]));
        const double position = startingValue(new_, input(id, 2).id, Layout::dense(DataType::float64, {1})).at(0, 0);
        blocks[std::clamp<Index>(static_cast<Index>(position), 0, count - 1)] = rows;
        const Value stacked = stack(blocks);
        isStacked_.insert(stacked.id);
        return stacked;
    }

    void runOnce(std::size_t routine) {
        for (NodeId id = 0; id < old_.size(); ++id) {
            if (old_[id].routine == routine && kindOf(old_[id].op) != OpKind::source) places_[id] = copy(id);
        }
        for (const auto& [target, value] : old_.updates) {
            if (old_[value].routine == routine) places_[target] = places_[value];
        }
    }

    const Graph& old_;
    std::vector<NodeId> places_;
    std::map<NodeId, std::vector<Value>> blocksOf_;  // by variable
    std::set<NodeId> isStacked_;                     // the new nodes that hold such blocks
    Graph new_;
};

Value update(Value variable, Value value) {
    Graph& graph = *variable.graph;
    if (graph[variable.id].isWhole) graph.markInteger(value.id);
    graph.updates.push_back({variable.id, value.id});
    return value;
}

}  // namespace

Value variable(Graph& graph, const std::string& name, const Shape& shape) {
    return source(graph, Op::state, name, shape, {});
}

void assign(Value variable, Value value) {
    requireShapes(value.shape() == variable.shape(), Op::convert, variable.shape(), value.shape());
    // A copy for each variable, since it is stored in the variable's place.
    update(variable, apply(Op::convert, {value}, value.shape(), {.stream = static_cast<Index>(variable.id)}));
}

Value carried(const std::string& name, Value value) {
    const Value state = variable(*value.graph, name, value.shape());
    assign(state, value);
    return state;
}

Value counter(Graph& graph, const std::string& name) {
    const Value state = carried(name, literal(graph, 0));
    graph.markInteger(state.id);
    return state;
}

void advance(Value counter) {
    const Value next = counter + 1;
    counter.graph->markInteger(next.id);
    assign(counter, next);
}

Value writeRows(Value variable, Value rows, Value position) {
    Shape block = variable.shape();
    block[0] = rows.shape().at(0);
    requireShapes(block.size() > 1 && block == rows.shape() && variable.shape()[0] % block[0] == 0 &&
                      position.shape() == Shape{1},
                  Op::writeRows, variable.shape(), rows.shape());
    return update(variable, apply(Op::writeRows, {variable, rows, position}, variable.shape()));
}

Graph unrolled(const Graph& graph) {
    return graph.routines.size() == 1 && graph.routines[0].repeats == 1 ? graph : Unrolling(graph).run();
}

}  // namespace tensordyno
