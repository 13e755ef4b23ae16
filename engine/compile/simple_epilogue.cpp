#include "engine/compile/simple_epilogue.h"

namespace tensordyno {
namespace {

/// Whether the term is a sum of the main operator, at most one bias and at most one addend. Counts the main operators
/// that it meets.
bool matchSum(const Step& step, const Term& term, SimpleEpilogue& epilogue, int& mainOps) {
    if (term.kind == Term::Kind::mainOp) return ++mainOps == 1;
    if (term.kind == Term::Kind::view) return false;
    if (term.kind == Term::Kind::computed) {
        const auto matches = [&](std::size_t argument) {
            return matchSum(step, step.epilogue.terms[term.arguments[argument]], epilogue, mainOps);
        };
        return term.op == Op::add && matches(0) && matches(1);
    }
    const Shape& shape = step.inputs[term.index].layout.shape;
    const bool isBias = shape == Shape{channelsOf(step.epilogue.shape)};
    std::optional<std::size_t>& slot = isBias ? epilogue.bias : epilogue.addend;
    if (slot || (!isBias && shape != step.epilogue.shape)) return false;
    slot = term.index;
    return true;
}

}  // namespace

std::optional<SimpleEpilogue> matchSimpleEpilogue(const Step& step) {
    if (step.epilogue.results.size() != 1 || step.mainValues != 1) return std::nullopt;
    const std::vector<Term>& terms = step.epilogue.terms;
    const Term* top = &terms[step.epilogue.results[0]];
    SimpleEpilogue epilogue;
    if (top->op == Op::clampGradient) {
        const Term& gate = terms[top->arguments[1]];
        if (gate.kind != Term::Kind::input || step.inputs[gate.index].layout.shape != step.epilogue.shape)
            return std::nullopt;
        epilogue.gate = gate.index;
    }
    if (top->op == Op::clamp || top->op == Op::clampGradient) {
        epilogue.bounds = top->attributes;
        top = &terms[top->arguments[0]];
    }
    int mainOps = 0;
    return matchSum(step, *top, epilogue, mainOps) && mainOps == 1 ? std::optional(epilogue) : std::nullopt;
}

}  // namespace tensordyno
