#include "engine/compile/program.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "engine/compile/fusion.h"
#include "engine/compile/recomputation.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"

namespace tensordyno {
namespace {

DataType narrowestType(Precision precision) {
    if (precision == Precision::fp16) return DataType::float16;
    return precision == Precision::bf16 ? DataType::bfloat16 : DataType::float32;
}

/// The nodes stored in 16 bits at a 16-bit precision: what contractions read, and the activations that follow from it.
std::vector<bool> narrowNodes(const Graph& graph) {
    constexpr Index mostExactInSixteenBits = 256;
    std::vector<bool> narrow(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (kindOf(graph[id].op) != OpKind::contraction) continue;
        for (const NodeId input : graph[id].inputs) narrow[input] = true;
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        const OpKind kind = kindOf(node.op);
        const bool isLongIndex = node.op == Op::maxPoolIndex && node.attributes.window.taps() > mostExactInSixteenBits;
        if (node.scope.wide || isLongIndex || isWeightGradient(node.op) || kind == OpKind::reduce) continue;
        const auto handsDown = [&](NodeId input) {
            return narrow[input] &&
                   (kind != OpKind::pointwise || node.op == Op::view || graph[input].shape == node.shape);
        };
        if (kind == OpKind::window || std::ranges::any_of(node.inputs, handsDown)) narrow[id] = true;
    }
    return narrow;
}

bool isTraining(const Graph& graph) { return std::ranges::count(graph.outputs, Role::gradient, &Output::role) > 0; }

class Builder {
public:
    Builder(Program& program, bool padRows, Grouping grouping)
        : program_(program), graph_(program.graph), fusion_(fuse(graph_, grouping)) {
        const DataType narrowest = narrowestType(program.precision);
        narrow_ = isSixteenBits(narrowest) ? narrowNodes(graph_) : std::vector<bool>(graph_.size());
        if (padRows) channelMultiple_ = 16 / bytesOf(narrowest);
    }

    void run() {
        for (const Update& update : graph_.updates) {
            const TensorId state = operand(update.target).tensor;
            program_.tensors[state].lifetime = Lifetime::state;
            program_.tensorOf[update.value] = state;
        }
        std::map<std::string, std::size_t> firsts;
        for (std::size_t index = 0; index < fusion_.groups.size(); ++index) {
            program_.steps.push_back(buildStep(index));
            program_.firstAlike.push_back(firsts.try_emplace(program_.steps.back().signature(), index).first->second);
        }
        for (const Output& output : graph_.outputs) {
            Lifetime& lifetime = program_.tensors[operand(output.node).tensor].lifetime;
            lifetime = std::min(lifetime, Lifetime::result);
        }
    }

private:
    Operand operand(NodeId id) {
        const auto [place, isNew] = program_.tensorOf.try_emplace(id, program_.tensors.size());
        if (isNew) {
            const Node& node = graph_[id];
            const Layout layout{narrow_[id] ? narrowestType(program_.precision) : DataType::float32, node.shape,
                                roundUp(channelsOf(node.shape), channelMultiple_)};
            const Lifetime varying = kindOf(node.op) == OpKind::source ? Lifetime::input : Lifetime::temporary;
            program_.tensors.push_back({id, layout, fusion_.constant[id] ? Lifetime::constant : varying});
        }
        return {program_.tensors[place->second].layout, fusion_.constant[id], place->second, id};
    }

    Step buildStep(std::size_t index) {
        const Group& group = fusion_.groups[index];
        const Node& first = graph_[group.first];
        Step step{.mainValues = group.mainOps.size(), .scope = first.scope, .macs = graph_.macs(group.first)};
        if (group.attention) {
            step.mainOp = Op::matmul;
            if (first.op == Op::view)
                step.scope = graph_[first.inputs[0]].scope;  // an importer makes it for its reader
            step.attention = group.attention->attention;
            step.macs = step.attention->macs();
        } else if (!group.mainOps.empty()) {
            step.mainOp = first.op;
            step.attributes = first.attributes;
            step.isOfIntegers = first.isWhole;
        }
        step.allowsTf32 = step.kind() == OpKind::contraction && program_.precision == Precision::tf32;
        step.inTraining = isTraining_;
        if (step.kind() == OpKind::reduce) {
            std::vector<NodeId> reduced;
            reduced.reserve(group.mainOps.size());
            for (const NodeId mainOp : group.mainOps) {
                reduced.push_back(graph_[mainOp].inputs[0]);
                step.reductions.push_back(graph_[mainOp].op);
            }
            step.prologue = buildFormula(step, index, reduced);
        } else if (step.mainOp) {
            for (const NodeId input : group.attention ? group.attention->sources : first.inputs)
                step.inputs.push_back(operand(input));
            step.mainInputs = step.inputs.size();
        }
        step.epilogue = buildFormula(step, index, group.outputs);
        for (const NodeId output : group.outputs) step.outputs.push_back(operand(output));
        return step;
    }

    struct Draft {
        Step& step;
        std::size_t group;
        Formula formula;
        std::map<NodeId, std::size_t> terms;
    };

    Formula buildFormula(Step& step, std::size_t group, const std::vector<NodeId>& results) {
        Draft draft{step, group, {.shape = graph_[results.at(0)].shape}, {}};
        for (const NodeId result : results) {
            const std::size_t term = termOf(draft, result);
            draft.formula.results.push_back(term);
        }
        return std::move(draft.formula);
    }

    std::size_t termOf(Draft& draft, NodeId id) {
        if (draft.terms.contains(id)) return draft.terms.at(id);
        const Node& node = graph_[id];
        const std::vector<NodeId>& mainOps = fusion_.groups[draft.group].mainOps;
        Term term;
        if (const auto mainOp = std::ranges::find(mainOps, id); mainOp != mainOps.end()) {
            term = {Term::Kind::mainOp, static_cast<std::size_t>(mainOp - mainOps.begin())};
        } else if (node.op == Op::broadcast && fusion_.constant[id] && node.shape == draft.formula.shape) {
            return termOf(draft, node.inputs[0]);  // the host would write out every copy
        } else if (node.op == Op::literal || fusion_.groupOf[id] == draft.group || fusion_.isInlined(graph_, id)) {
            if (node.op == Op::broadcast || node.op == Op::convert) return termOf(draft, node.inputs[0]);
            term = {.op = node.op, .attributes = node.attributes};
            if (node.op == Op::view) {
                term.kind = Term::Kind::view;
                term.index = inputSlot(draft.step, node.inputs[0]);
            } else {
                for (const NodeId input : node.inputs) term.arguments.push_back(termOf(draft, input));
            }
        } else {
            term = {Term::Kind::input, inputSlot(draft.step, id)};
        }
        draft.formula.terms.push_back(std::move(term));
        return draft.terms[id] = draft.formula.terms.size() - 1;
    }

    std::size_t inputSlot(Step& step, NodeId id) {
        const auto slot =
            static_cast<std::size_t>(std::ranges::find(step.inputs, id, &Operand::node) - step.inputs.begin());
        if (slot == step.inputs.size()) step.inputs.push_back(operand(id));
        return slot;
    }

    Program& program_;
    const Graph& graph_;
    Fusion fusion_;
    bool isTraining_ = isTraining(graph_);
    std::vector<bool> narrow_;
    Index channelMultiple_ = 1;
};

std::vector<Bucket> bucketsOf(const Program& program) {
    constexpr Index mostElements = (25 << 20) / sizeof(float);
    constexpr Index fewestBuckets = 4;  // since nothing hides the last one's time
    std::set<NodeId> gradients;
    Index total = 0;
    for (const Output& output : program.graph.outputs) {
        if (output.role == Role::gradient && gradients.insert(output.node).second)
            total += elementsOf(program.graph[output.node].shape);
    }
    std::vector<Bucket> buckets;
    Index room = 0;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        for (const Operand& output : program.steps[index].outputs) {
            if (!gradients.contains(output.node)) continue;
            const Index elements = elementsOf(output.layout.shape);
            if (elements > room) {
                buckets.emplace_back();
                room = std::min(mostElements, total / fewestBuckets);
            }
            room -= elements;
            buckets.back().tensors.push_back(output.tensor);
            buckets.back().stepsBefore = index + 1;
        }
    }
    return buckets;
}

}  // namespace

HostTensor Program::startingValue(TensorId tensor) const {
    return tensordyno::startingValue(graph, tensors[tensor].node, tensors[tensor].layout);
}

Program compileProgram(const Graph& graph, Precision precision, bool padRows, bool recomputes) {
    const bool convertFilters = isSixteenBits(narrowestType(precision));
    Program program{.graph = lower(graph, {.foldBatchNorm = true,
                                           .convertFilters = convertFilters,
                                           .sumMomentsTogether = true,
                                           .gateAfterPools = true}),
                    .precision = precision};
    // Replicas want each gradient early, so that it is summed while the backward pass goes on.
    if (isTraining(graph) && !graph.replica.sharesGradients)
        program.graph = postponeLargeGradients(std::move(program.graph));
    if (isTraining(graph) && recomputes) program.graph = recomputeActivations(program.graph);
    Builder(program, padRows, padRows ? Grouping::forGpus : Grouping::fused).run();
    if (graph.replica.sharesGradients) program.buckets = bucketsOf(program);
    return program;
}

Program compileUnfused(const Graph& graph, bool padRows) {
    Program program{.graph = lower(graph)};
    Builder(program, padRows, Grouping::unfused).run();
    return program;
}

}  // namespace tensordyno
