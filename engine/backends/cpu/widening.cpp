#include "engine/backends/cpu/widening.h"

#include <utility>

namespace tensordyno::cpu {
namespace {

bool isNarrow(const Operand& operand) { return isSixteenBits(operand.layout.type) || isLevels(operand.layout.type); }
bool hasNarrowOutput(const Step& step) { return std::ranges::any_of(step.outputs, isNarrow); }

/// The step's main operator, on float32 and without an epilogue.
Step bareMainOp(Step step) {
    step.inputs.resize(step.mainInputs);
    for (Operand& input : step.inputs) {
        if (isNarrow(input)) input.layout.type = DataType::float32;
    }
    step.outputs.assign(step.mainValues, {.layout = Layout::dense(DataType::float32, step.epilogue.shape)});
    step.epilogue = {.shape = step.epilogue.shape};
    for (std::size_t index = 0; index < step.mainValues; ++index) {
        step.epilogue.terms.push_back({Term::Kind::mainOp, index});
        step.epilogue.results.push_back(index);
    }
    return step;
}

/// Where the float32 copies lie in the workspace. The kernel's own part follows them.
struct Copies {
    Copies(const Step& step, const Candidate& candidate) {
        for (std::size_t slot = 0; slot < step.mainInputs; ++slot) {
            const bool isPacked = slot == filterSlot && candidate.packedBytes > 0;
            if (isNarrow(step.inputs[slot]) && !isPacked)
                inputs.emplace_back(slot, add(step.inputs[slot].layout.shape));
        }
        if (!hasNarrowOutput(step)) return;
        while (mainValues.size() < step.mainValues) mainValues.push_back(add(step.epilogue.shape));
    }

    Index add(const Shape& shape) {
        return std::exchange(bytes, bytes + roundUp(elementsOf(shape) * floatBytes, regionAlignment));
    }

    std::vector<std::pair<std::size_t, Index>> inputs;  ///< slots and offsets
    std::vector<Index> mainValues;                      ///< none if the outputs can hold them
    Index bytes = 0;
};

Task bindWidening(Tensor from, Tensor to, Index count) {
    return [=] {
#pragma omp parallel
        {
            const Share share = shareOf(count);
            from.copy(share.begin, share.end - share.begin, to.floats() + share.begin);
        }
    };
}

}  // namespace

bool needsWidening(const Step& step) {
    const bool convertsByItself = step.kind() == OpKind::pointwise || step.kind() == OpKind::reduce ||
                                  step.kind() == OpKind::row || step.kind() == OpKind::language ||
                                  step.mainOp == Op::writeRows || keepsLevels(step);
    if (convertsByItself) return false;
    return std::ranges::any_of(step.inputs, isNarrow) || hasNarrowOutput(step);
}

std::vector<Candidate> widenedCandidates(const Step& step, std::vector<Candidate> (*candidatesOf)(const Step&)) {
    std::vector<Candidate> candidates = candidatesOf(bareMainOp(step));
    if (step.multipliesLevels())  // Winograd's sums are not exact
        std::erase_if(candidates, isWinograd);
    for (Candidate& candidate : candidates) {
        candidate.name += ", widened";
        candidate.widens = true;
        candidate.workspaceBytes += Copies(step, candidate).bytes;
    }
    return candidates;
}

Task bindWidened(const Bound& bound, const Candidate& candidate, Task (*bind)(const Bound&, const Candidate&)) {
    const auto mainOpStep = std::make_shared<const Step>(bareMainOp(*bound.step));
    const Copies copies(*bound.step, candidate);
    Bound mainOp{mainOpStep.get(), bound.inputs, bound.outputs, bound.workspace + copies.bytes};
    mainOp.inputs.resize(mainOpStep->inputs.size());
    mainOp.outputs.resize(mainOpStep->outputs.size());
    for (std::size_t index = 0; index < copies.mainValues.size(); ++index)
        mainOp.outputs[index] = {bound.workspace + copies.mainValues[index]};

    std::vector<Task> tasks;
    for (const auto& [slot, offset] : copies.inputs) {
        mainOp.inputs[slot] = {bound.workspace + offset};
        const Index count = elementsOf(mainOpStep->inputs[slot].layout.shape);
        tasks.push_back(bindWidening(bound.inputs[slot], mainOp.inputs[slot], count));
    }
    const Task kernel = [mainOpStep, task = bind(mainOp, candidate)] { task(); };  // the task refers to the step
    tasks.push_back(copies.mainValues.empty() ? withSeparateEpilogue(kernel, bound) : kernel);
    if (!copies.mainValues.empty()) tasks.push_back(bindEpilogue(bound, mainOp.outputs));
    return inSequence(std::move(tasks));
}

}  // namespace tensordyno::cpu
