// A quantised file rescales its levels between layers, and adds two tensors of them at each residual connection. The
// interpreter would take ten loops for that, and this takes one.
#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthThreads = 1 << 15;

bool isOneNumber(const Operand& input) {
    return input.layout.type == DataType::float32 && elementsOf(input.layout.shape) == 1;
}

/// The slots of the inputs that are not.
std::vector<std::size_t> tensorsOf(const Step& step) {
    std::vector<std::size_t> slots;
    for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) {
        if (!isOneNumber(step.inputs[slot])) slots.push_back(slot);
    }
    return slots;
}

const Term& resultOf(const Step& step) { return step.epilogue.terms[step.epilogue.results[0]]; }

/// What the result clamps.
const Term& sumOf(const Step& step) { return step.epilogue.terms[resultOf(step).arguments[0]]; }

/// As a polynomial in the tensors. Anything that is none counts as 2.
int degreeOf(const Step& step, const Term& term) {
    if (term.kind == Term::Kind::input) return isOneNumber(step.inputs[term.index]) ? 0 : 1;
    if (term.op != Op::add && term.op != Op::subtract && term.op != Op::multiply) return 2;
    const int first = degreeOf(step, step.epilogue.terms[term.arguments[0]]);
    const int second = degreeOf(step, step.epilogue.terms[term.arguments[1]]);
    return term.op == Op::multiply ? std::min(first + second, 2) : std::max(first, second);
}

/// Where that input is 1 and the other tensors are 0.
double valueOf(const Bound& bound, const Term& term, std::optional<std::size_t> one) {
    if (term.kind == Term::Kind::input)
        return isOneNumber(bound.step->inputs[term.index]) ? *bound.inputs[term.index].floats()
               : term.index == one                         ? 1
                                                           : 0;
    const double first = valueOf(bound, bound.step->epilogue.terms[term.arguments[0]], one);
    const double second = valueOf(bound, bound.step->epilogue.terms[term.arguments[1]], one);
    return term.op == Op::add ? first + second : term.op == Op::subtract ? first - second : first * second;
}

/// It reads the single numbers, so it must be called for each pass.
LevelSum levelSumOf(const Bound& bound, const std::vector<std::size_t>& tensors) {
    const Term& result = resultOf(*bound.step);
    const double shift = valueOf(bound, sumOf(*bound.step), std::nullopt);
    LevelSum sum{.levels = {bound.inputs[tensors.front()].levels(), bound.inputs[tensors.back()].levels()},
                 .shift = static_cast<float>(shift),
                 .low = static_cast<float>(result.attributes.low),
                 .high = static_cast<float>(result.attributes.high),
                 .output = bound.outputs[0].levels()};
    for (std::size_t which = 0; which < tensors.size(); ++which)
        sum.scales.at(which) = static_cast<float>(valueOf(bound, sumOf(*bound.step), tensors[which]) - shift);
    return sum;
}

}  // namespace

bool sumsLevels(const Step& step) {
    constexpr std::size_t mostTerms = 16;
    const auto isWhole = [&](const Operand& each) {
        return isIntegerLevels(each.layout.type) && each.layout.shape == step.epilogue.shape;
    };
    if (step.mainOp || step.outputs.size() != 1 || !isWhole(step.outputs[0]) || step.epilogue.terms.size() > mostTerms)
        return false;
    const std::vector<std::size_t> tensors = tensorsOf(step);
    return tensors.size() <= 2 &&
           std::ranges::all_of(tensors, [&](std::size_t slot) { return isWhole(step.inputs[slot]); }) &&
           resultOf(step).op == Op::clamp && degreeOf(step, sumOf(step)) == 1;
}

Task bindLevelSum(const Bound& bound) {
    return [bound, tensors = tensorsOf(*bound.step), count = elementsOf(bound.step->epilogue.shape)] {
        const LevelSum sum = levelSumOf(bound, tensors);
#pragma omp parallel if (count >= worthThreads)
        {
            const Share share = shareOf(count);
            simd().sumLevels(sum, share.begin, share.end - share.begin);
        }
    };
}

}  // namespace tensordyno::cpu
