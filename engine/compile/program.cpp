#include "engine/compile/program.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "engine/compile/compound.h"
#include "engine/compile/fusion.h"
#include "engine/compile/gate_masks.h"
#include "engine/compile/recomputation.h"
#include "engine/compile/types.h"
#include "engine/graph/bundling.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"

namespace tensordyno {
namespace {

constexpr Index packBytes = 16;

bool isTraining(const Graph& graph) { return std::ranges::count(graph.outputs, Role::gradient, &Output::role) > 0; }

Index valuesPerPack(const TypePolicy& policy) { return packBytes / (policy.hasLevels ? 1 : bytesOf(policy.factors)); }

/// A group's channels must fill whole packs, or on the CPU whole pairs of levels.
Index groupMultipleOf(const TypePolicy& policy, bool padsRows) { return padsRows ? valuesPerPack(policy) : 2; }

class Builder {
public:
    Builder(Program& program, const TypePolicy& policy, bool padsRows, Grouping grouping)
        : program_(program), graph_(program.graph), fusion_(fuse(graph_, grouping)), policy_(policy) {
        assignTypes(program.graph, fusion_, policy_);
        if (padsRows) channelMultiple_ = valuesPerPack(policy);
    }

    void run() {
        for (const Update& update : graph_.updates) {
            const TensorId state = operand(update.target).tensor;
            program_.tensors[state].lifetime =
                graph_[update.value].op == Op::cacheWrite ? Lifetime::cache : Lifetime::state;
            program_.tensorOf[update.value] = state;
        }
        for (std::size_t index = 0; index < fusion_.groups.size(); ++index) program_.steps.push_back(buildStep(index));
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
            const Layout layout{node.type, node.shape, roundUp(channelsOf(node.shape), channelMultiple_)};
            const Lifetime varying = kindOf(node.op) == OpKind::source ? Lifetime::input : Lifetime::temporary;
            program_.tensors.push_back({id, layout, fusion_.constant[id] ? Lifetime::constant : varying});
        }
        return {program_.tensors[place->second].layout, fusion_.constant[id], place->second, id};
    }

    Step buildStep(std::size_t index) {
        const Group& group = fusion_.groups[index];
        const Node& first = graph_[group.first];
        Step step{.mainValues = group.mainOps.size(), .scope = first.scope, .macs = graph_.macs(group.first)};
        step.routine = first.routine;
        if (!group.mainOps.empty()) {
            step.mainOp = first.op;
            step.attributes = first.attributes;
            step.isOfIntegers = first.isWhole;
        }
        step.allowsTf32 =
            (step.kind() == OpKind::contraction || step.mainOp == Op::linear) && policy_.roundsFactorsToTf32;
        step.inTraining = isTraining_;
        if (step.kind() == OpKind::reduce) {
            std::vector<NodeId> reduced;
            reduced.reserve(group.mainOps.size());
            for (const NodeId mainOp : group.mainOps) {
                reduced.push_back(graph_[mainOp].inputs[0]);
                step.reductions.push_back(graph_[mainOp].op);
            }
            step.prologue = buildFormula(step, index, reduced, false);
        } else if (step.mainOp) {
            for (const NodeId input : first.inputs) step.inputs.push_back(operand(input));
            step.mainInputs = step.inputs.size();
        }
        step.epilogue = buildFormula(step, index, group.outputs, true);
        for (const NodeId output : group.outputs) step.outputs.push_back(operand(output));
        return step;
    }

    struct Draft {
        Step& step;
        std::size_t group;
        Formula formula;
        std::map<NodeId, std::size_t> terms;
    };

    /// Results that are not stored are reduced, in float32.
    Formula buildFormula(Step& step, std::size_t group, const std::vector<NodeId>& results, bool areStored) {
        Draft draft{step, group, {.shape = graph_[results.at(0)].shape}, {}};
        for (const NodeId result : results) {
            const auto tensor = program_.tensorOf.find(result);  // that of a state which it replaces
            const DataType type =
                tensor == program_.tensorOf.end() ? graph_[result].type : program_.tensors[tensor->second].layout.type;
            const std::size_t term = termAs(draft, result, areStored && type == DataType::int32);
            draft.formula.results.push_back(term);
        }
        return std::move(draft.formula);
    }

    static std::size_t addTerm(Draft& draft, Term term) {
        draft.formula.terms.push_back(std::move(term));
        return draft.formula.terms.size() - 1;
    }

    /// A boolean is converted too, so that no kernel takes it for a bias or a residual that it can load by itself.
    std::size_t termAs(Draft& draft, NodeId id, bool isInteger) {
        const Node& node = graph_[id];
        if (node.op == Op::literal && isInteger)
            return addTerm(draft, {.attributes = node.attributes, .isInteger = true});
        const std::size_t index = termOf(draft, id);
        const Term& term = draft.formula.terms[index];
        const bool isBoolean =
            term.kind == Term::Kind::input && draft.step.inputs[term.index].layout.type == DataType::boolean;
        if (term.isInteger == isInteger && !isBoolean) return index;
        return addTerm(draft, {.op = Op::convert, .arguments = {index}, .isInteger = isInteger});
    }

    std::size_t termOf(Draft& draft, NodeId id) {
        if (draft.terms.contains(id)) return draft.terms.at(id);
        const Node& node = graph_[id];
        const std::vector<NodeId>& mainOps = fusion_.groups[draft.group].mainOps;
        const auto loaded = [&](Term term, NodeId input) {
            term.index = inputSlot(draft.step, input);
            term.isInteger = draft.step.inputs[term.index].layout.type == DataType::int32;
            return term;
        };
        // For a constant that is broadcast, the host would write out every copy.
        const bool spreadsConstant =
            node.op == Op::broadcast && fusion_.constant[id] && node.shape == draft.formula.shape;
        Term term;
        if (const auto mainOp = std::ranges::find(mainOps, id); mainOp != mainOps.end()) {
            term = {Term::Kind::mainOp, static_cast<std::size_t>(mainOp - mainOps.begin())};
        } else if (!spreadsConstant && node.op != Op::literal && fusion_.groupOf[id] != draft.group &&
                   !fusion_.isInlined(graph_, id)) {
            term = loaded({Term::Kind::input}, id);
        } else if (node.op == Op::broadcast || node.op == Op::convert) {
            return termOf(draft, node.inputs[0]);
        } else if (node.op == Op::view) {
            term = loaded({.kind = Term::Kind::view, .op = node.op, .attributes = node.attributes}, node.inputs[0]);
        } else {
            term = {.op = node.op, .attributes = node.attributes, .isInteger = computesOnIntegers(graph_, id)};
            for (const NodeId input : node.inputs) term.arguments.push_back(termAs(draft, input, term.isInteger));
        }
        return draft.terms[id] = addTerm(draft, std::move(term));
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
    TypePolicy policy_;
    bool isTraining_ = isTraining(graph_);
    Index channelMultiple_ = 1;
};

/// From the last weight to the first, which is about the order in which their gradients are finished. The steps' own
/// order would differ from device to device.
std::vector<TensorId> gradientsBackwards(const Program& program) {
    std::vector<TensorId> gradients;
    std::set<NodeId> seen;
    for (auto output = program.graph.outputs.rbegin(); output != program.graph.outputs.rend(); ++output) {
        if (output->role == Role::gradient && seen.insert(output->node).second)
            gradients.push_back(program.tensorOf.at(output->node));
    }
    return gradients;
}

std::vector<Bucket> bucketsOf(const Program& program) {
    constexpr Index mostElements = (25 << 20) / sizeof(float);
    constexpr Index fewestBuckets = 4;  // since nothing hides the last one's time
    std::map<TensorId, std::size_t> writers;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        for (const Operand& output : program.steps[index].outputs) writers[output.tensor] = index;
    }
    std::vector<TensorId> gradients = gradientsBackwards(program);
    std::erase_if(gradients, [&](TensorId id) { return !writers.contains(id); });  // a constant one
    Index total = 0;
    for (const TensorId id : gradients) total += elementsOf(program.tensors[id].layout.shape);
    std::vector<Bucket> buckets;
    Index room = 0;
    std::size_t stepsBefore = 0;
    for (const TensorId id : gradients) {
        const Index elements = elementsOf(program.tensors[id].layout.shape);
        if (elements > room) {
            buckets.emplace_back();
            room = std::min(mostElements, total / fewestBuckets);
        }
        room -= elements;
        stepsBefore = std::max(stepsBefore, writers.at(id) + 1);
        buckets.back().tensors.push_back(id);
        buckets.back().stepsBefore = stepsBefore;
    }
    return buckets;
}

/// Fused attention needs rows without gaps.
bool fillsPacksOfLevels(const Attention& attention) {
    return attention.heads * attention.width % packBytes == 0 &&
           std::ranges::all_of(attention.strides, [](const HeadStrides& each) { return each.token % packBytes == 0; });
}

Graph lowerFor(const Graph& graph, const TypePolicy& policy, const CompileOptions& options) {
    const auto claims = [&, mode = isTraining(graph) ? Mode::training : Mode::inference](const Node& node) {
        const Attention* attention = node.attributes.attention.get();
        if (policy.hasLevels && options.padsRows && attention != nullptr && !fillsPacksOfLevels(*attention))
            return false;
        return options.claims != nullptr && options.claims(node, mode);
    };
    const auto factorType = [&](const Node& node) { return factorTypeOf(graph, node, policy, options); };
    Graph lowered = lower(graph, {.foldBatchNorm = true,
                                  .convertFilters = policy.factors != DataType::float32,
                                  .sumMomentsTogether = true,
                                  .gateAfterPools = true,
                                  .foldUpsampling = true,
                                  .spreadStridedGradients = options.joinsSteps,
                                  .claims = claims,
                                  .factorTypeOf = factorType});
    return bundleGroups(std::move(lowered), groupMultipleOf(policy, options.padsRows));
}

void findAlike(Program& program) {
    std::map<std::string, std::size_t> firsts;
    for (const Step& step : program.steps)
        program.firstAlike.push_back(firsts.try_emplace(step.signature(), program.firstAlike.size()).first->second);
}

void addSteps(Program& program, const TypePolicy& policy, const CompileOptions& options) {
    Builder(program, policy, options.padsRows, options.joinsSteps ? Grouping::byRows : Grouping::fused).run();
    if (options.joinsSteps && isTraining(program.graph) && program.graph.routines.size() == 1)
        program.steps = joinSteps(std::move(program.steps));
    findAlike(program);
}

}  // namespace

HostTensor Program::startingValue(TensorId tensor) const {
    return tensordyno::startingValue(graph, tensors[tensor].node, tensors[tensor].layout);
}

std::pair<std::size_t, std::size_t> Program::stepsOf(std::size_t routine) const {
    const auto own = std::ranges::equal_range(steps, routine, {}, &Step::routine);
    return {own.begin() - steps.begin(), own.end() - steps.begin()};
}

Program compileProgram(const Graph& graph, Precision precision, const CompileOptions& options, const Ranges& ranges) {
    const TypePolicy policy = policyOf(graph, precision, options);
    Program program{.graph = lowerFor(graph, policy, options), .precision = precision};
    if (needsQuantising(graph, precision)) program.graph = quantise(program.graph, precision, ranges);
    // Replicas want each gradient early, so that it is summed while the backward pass goes on.
    if (isTraining(graph) && !graph.replica.sharesGradients)
        program.graph = postponeLargeGradients(std::move(program.graph));
    if (isTraining(graph) && options.recomputes) program.graph = recomputeActivations(program.graph);
    if (isTraining(graph) && options.masksGates) program.graph = maskGates(program.graph);
    addSteps(program, policy, options);
    if (graph.replica.sharesGradients) program.buckets = bucketsOf(program);
    return program;
}

Calibration compileCalibration(const Graph& graph, const CompileOptions& options) {
    Calibration calibration{{.graph = lowerFor(graph, policyOf(graph, Precision::int8, options), options)}};
    calibration.watched = activationsToRound(calibration.program.graph);
    addSteps(calibration.program, policyOf(graph, Precision::fp32, options), options);
    return calibration;
}

Program compileUnfused(const Graph& graph, bool padsRows) {
    const TypePolicy policy = policyOf(graph, Precision::fp32, {});
    Program program{.graph = bundleGroups(lower(graph), groupMultipleOf(policy, padsRows))};
    Builder(program, policy, padsRows, Grouping::unfused).run();
    findAlike(program);
    return program;
}

}  // namespace tensordyno
