#include "engine/compile/simple_tail.h"

namespace tensordyno {
namespace {

/// Whether the term is a sum of the head, at most one bias and at most one addend. Counts the heads that it meets.
bool matchSum(const Step& step, const Term& term, SimpleTail& tail, int& heads) {
    if (term.kind == Term::Kind::head) return ++heads == 1;
    if (term.kind == Term::Kind::view) return false;
    if (term.kind == Term::Kind::computed) {
        const auto matches = [&](std::size_t argument) {
            return matchSum(step, step.tail.terms[term.arguments[argument]], tail, heads);
        };
        return term.op == Op::add && matches(0) && matches(1);
    }
    const Shape& shape = step.inputs[term.index].layout.shape;
    const bool isBias = shape == Shape{channelsOf(step.tail.shape)};
    std::optional<std::size_t>& slot = isBias ? tail.bias : tail.addend;
    if (slot || (!isBias && shape != step.tail.shape)) return false;
    slot = term.index;
    return true;
}

}  // namespace

std::optional<SimpleTail> matchSimpleTail(const Step& step) {
    if (step.outputs.size() != 1 || step.headValues != 1) return std::nullopt;
    const std::vector<Term>& terms = step.tail.terms;
    const Term* top = &terms[step.tail.results[0]];
    SimpleTail tail;
    if (top->op == Op::clampGradient) {
        const Term& gate = terms[top->arguments[1]];
        if (gate.kind != Term::Kind::input || step.inputs[gate.index].layout.shape != step.tail.shape)
            return std::nullopt;
        tail.gate = gate.index;
    }
    if (top->op == Op::clamp || top->op == Op::clampGradient) {
        tail.bounds = top->attributes;
        top = &terms[top->arguments[0]];
    }
    int heads = 0;
    return matchSum(step, *top, tail, heads) && heads == 1 ? std::optional(tail) : std::nullopt;
}

}  // namespace tensordyno
