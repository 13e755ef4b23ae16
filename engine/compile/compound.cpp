#include "engine/compile/compound.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/compile/device.h"

namespace tensordyno {
namespace {

// The checks hold all of a step's tensors on the host, and so much takes far longer than a launch.
constexpr Index mostBatchBytes = 256 << 20;

bool isProduct(const Step& step) { return step.kind() == OpKind::contraction; }

bool isMask(const Step& step) { return step.outputs[0].layout.type == DataType::mask; }

bool masksResultOf(const Step& step, const Step& map) {
    return isMask(step) && !map.mainOp && map.outputs.size() == 1 && step.inputs[0].node == map.outputs[0].node;
}

bool canLeadCompound(const Step& step) {
    if (step.mainOp != Op::conv && step.mainOp != Op::convDataGradient) return false;
    return step.outputs.size() == 1 && step.outputs[0].layout.type == step.inputs[0].layout.type &&
           !step.geometry().isDense();
}

/// A product's kernel has few registers to spare, and computes its operand anew for each tile of columns.
bool isLight(const Formula& formula) {
    constexpr std::array light{Op::literal, Op::add, Op::subtract, Op::multiply, Op::clamp, Op::clampGradient};
    return std::ranges::all_of(
        formula.terms, [&](const Term& term) { return !term.isInteger && std::ranges::count(light, term.op) > 0; });
}

/// An input that can stand in the product's first slot.
const Operand* standInFor(const Step& operand) {
    const auto found = std::ranges::find(operand.inputs, operand.outputs[0].layout, &Operand::layout);
    return found == operand.inputs.end() ? nullptr : &*found;
}

/// The product must load each value of its first factor exactly once in each tile of columns.
bool makesOperandOf(const Step& step, const Step& product) {
    const NodeId factor = product.inputs[0].node;
    if (step.mainOp || step.epilogue.results.size() != 1 || step.outputs[0].node != factor || step.updatesInPlace())
        return false;
    const Window& window = product.attributes.window;
    const bool isBackward = product.mainOp == Op::convDataGradient;
    const Window plain{1, 1, isBackward ? window.strideY : 1, isBackward ? window.strideX : 1};
    const auto readsFactor = [&](const Term& term) {
        return (term.kind == Term::Kind::input || term.kind == Term::Kind::view) && term.index == 0;
    };
    return window == plain && product.inputs[filterSlot].node != factor && isLight(step.epilogue) &&
           standInFor(step) != nullptr && std::ranges::none_of(product.epilogue.terms, readsFactor);
}

bool sumsResultOf(const Step& step, const Step& product) {
    const auto readsResult = [&](const Term& term) {
        return term.kind == Term::Kind::input && step.inputs[term.index].node == product.outputs[0].node;
    };
    return step.mainOp == Op::sumRows && rowsOf(step.epilogue.shape) == 1 && !step.updatesInPlace() &&
           step.prologue.shape == product.epilogue.shape && isLight(step.prologue) &&
           std::ranges::any_of(step.prologue.terms, readsResult);
}

/// Whether `sums` adds up x - pivot and its square, where the product gives x.
bool takesMomentsOf(const Step& pivot, const Step& sums, const Step& product) {
    if (product.mainOp != Op::conv || pivot.mainOp || pivot.outputs.size() != 1 || pivot.updatesInPlace() ||
        rowsOf(pivot.epilogue.shape) != 1 || pivot.outputs[0].layout.channels() != product.outputs[0].layout.channels())
        return false;
    if (!sumsResultOf(sums, product) || sums.mainValues != 2) return false;
    const auto& [shape, terms, results] = sums.prologue;
    const auto reads = [&, &terms = terms](std::size_t term, const Step& producer) {
        return terms[term].kind == Term::Kind::input && sums.inputs[terms[term].index].node == producer.outputs[0].node;
    };
    const Term& offset = terms[results[0]];
    const Term& square = terms[results[1]];
    return offset.op == Op::subtract && reads(offset.arguments[0], product) && reads(offset.arguments[1], pivot) &&
           square.op == Op::multiply && square.arguments == std::vector{results[0], results[0]};
}

/// How many of the steps that follow a product join it.
std::size_t countFollowers(const Step& product, std::span<const Step> next) {
    if (!next.empty() && sumsResultOf(next[0], product)) return 1;
    return next.size() > 1 && takesMomentsOf(next[0], next[1], product) ? 2 : 0;
}

/// Moves each sum and mask up to the step that it can join, if that is the last that it depends on.
std::vector<Step> bringTogether(std::vector<Step> steps) {
    std::map<TensorId, std::size_t> writers;
    std::multimap<std::size_t, std::size_t> order;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const Step& step = steps[index];
        std::size_t latest = 0;
        for (const Operand& input : step.inputs) {
            if (writers.contains(input.tensor)) latest = std::max(latest, writers.at(input.tensor));
        }
        const Step& leader = steps[latest];
        const bool follows = masksResultOf(step, leader) || (canLeadCompound(leader) && sumsResultOf(step, leader));
        order.emplace(follows ? latest : index, index);
        for (const Operand& output : step.outputs) writers[output.tensor] = index;
    }
    std::vector<Step> sorted;
    sorted.reserve(steps.size());
    for (const auto& [place, index] : order) sorted.push_back(std::move(steps[index]));
    return sorted;
}

std::vector<Step> joinMasks(std::vector<Step> steps) {
    std::vector<Step> joined;
    for (Step& step : steps) {
        if (!joined.empty() && masksResultOf(step, joined.back())) {
            joined.back() = compoundOf(std::array{joined.back(), step});
        } else {
            joined.push_back(std::move(step));
        }
    }
    return joined;
}

std::vector<Step> joinProducts(std::span<const Step> steps) {
    std::vector<Step> joined;
    for (std::size_t index = 0; index < steps.size();) {
        const Step& step = steps[index];
        std::size_t first = index++;
        if (canLeadCompound(step)) {
            const std::size_t followers = countFollowers(step, steps.subspan(index));
            index += followers;
            // The sums could not read the operand, which other blocks may not have stored yet.
            const bool sumsReadFactor =
                followers > 0 && std::ranges::count(steps[index - 1].inputs, step.inputs[0].node, &Operand::node) > 0;
            if (first > 0 && !sumsReadFactor && makesOperandOf(joined.back(), step)) {
                joined.pop_back();
                --first;
            }
        }
        joined.push_back(compoundOf(steps.subspan(first, index - first)));
    }
    return joined;
}

bool touchesAny(const std::vector<Operand>& operands, const std::set<TensorId>& tensors) {
    return std::ranges::any_of(operands, [&](const Operand& operand) { return tensors.contains(operand.tensor); });
}

void addTensors(const std::vector<Operand>& operands, std::set<TensorId>& tensors) {
    for (const Operand& operand : operands) tensors.insert(operand.tensor);
}

/// Removes and returns the copies of filters that depend on no step.
std::vector<Step> takeFilterCopies(std::vector<Step>& steps) {
    std::set<TensorId> filters;
    for (const Step& step : steps) {
        if (step.mainOp == Op::conv || step.mainOp == Op::convDataGradient)
            filters.insert(step.inputs[filterSlot].tensor);
    }
    std::set<TensorId> written;
    std::vector<Step> taken;
    std::vector<Step> rest;
    for (Step& step : steps) {
        const bool isFree = !step.mainOp && !step.updatesInPlace() && touchesAny(step.outputs, filters) &&
                            !touchesAny(step.inputs, written);
        addTensors(step.outputs, written);
        (isFree ? taken : rest).push_back(std::move(step));
    }
    steps = std::move(rest);
    return taken;
}

/// Removes and returns the updates that no later step depends on or disturbs.
std::vector<Step> takeUpdates(std::vector<Step>& steps) {
    std::set<TensorId> read;
    std::set<TensorId> written;
    std::vector<Step> taken;
    std::vector<Step> rest;
    std::ranges::reverse(steps);
    for (Step& step : steps) {
        const bool isFree = !step.mainOp && step.updatesInPlace() && !touchesAny(step.outputs, read) &&
                            !touchesAny(step.inputs, written);
        addTensors(step.inputs, read);
        addTensors(step.outputs, written);
        (isFree ? taken : rest).push_back(std::move(step));
    }
    std::ranges::reverse(rest);
    steps = std::move(rest);
    // Tensors of one size tend to have one formula, and so share launches.
    std::ranges::sort(taken, {}, [](const Step& step) { return std::pair(step.bytes(), step.outputs[0].node); });
    return taken;
}

/// The steps must not depend on one another.
void addBatches(std::span<const Step> steps, const Scope& scope, std::vector<Step>& batches) {
    while (!steps.empty()) {
        std::size_t count = 1;
        for (Index bytes = steps[0].bytes(); count < steps.size(); ++count) {
            bytes += steps[count].bytes();
            if (bytes > mostBatchBytes) break;
        }
        batches.push_back(compoundOf(steps.first(count)));
        if (count > 1) batches.back().scope = scope;
        steps = steps.subspan(count);
    }
}

}  // namespace

ProductParts::ProductParts(const Step& compound) {
    if (!compound.mainOp) return;
    for (const Step& part : compound.parts) {
        if (isProduct(part)) {
            product = &part;
        } else {
            (part.mainOp ? sums : product != nullptr ? pivot : operand) = &part;
        }
    }
}

Step compoundOf(std::span<const Step> parts) {
    if (parts.size() == 1) return parts[0];
    const auto leader = isMask(parts.back()) ? parts.begin() : std::ranges::find_if(parts, isProduct);
    Step compound = leader == parts.end() ? Step{.inTraining = parts[0].inTraining} : *leader;
    if (leader != parts.end() && leader != parts.begin()) compound.inputs[0] = *standInFor(parts[0]);
    std::set<NodeId> known;
    for (const Operand& input : compound.inputs) known.insert(input.node);
    for (auto part = parts.begin(); part != parts.end(); ++part) {
        for (const Operand& input : part->inputs) {
            if (known.insert(input.node).second) compound.inputs.push_back(input);
        }
        for (const Operand& output : part->outputs) {
            known.insert(output.node);
            if (part != leader) compound.outputs.push_back(output);
        }
    }
    compound.parts.assign(parts.begin(), parts.end());
    return compound;
}

std::vector<Step> joinSteps(std::vector<Step> steps) {
    const std::vector<Step> copies = takeFilterCopies(steps);
    const std::vector<Step> updates = takeUpdates(steps);
    std::vector<Step> joined;
    addBatches(copies, {.layer = "weights"}, joined);
    std::ranges::move(joinProducts(joinMasks(bringTogether(std::move(steps)))), std::back_inserter(joined));
    addBatches(updates, {.layer = "optimizer", .stage = Stage::update}, joined);
    return joined;
}

}  // namespace tensordyno
