#include "engine/backends/cpu/tail.h"

namespace tensordyno::cpu {
namespace {

/// Whether the term is a sum of the head, at most one bias and at most one addend. Counts the heads that it meets.
bool matchSum(const Step& step, const Term& term, SimpleTail& tail, int& heads) {
    if (term.kind == Term::Kind::head) return ++heads == 1;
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

Task withTail(const Bound& bound, const std::function<Task(const Finish&)>& bindHead) {
    Finish finish{.output = bound.outputs[0]};
    const std::optional<SimpleTail> tail = matchSimpleTail(*bound.step);
    if (!tail) return withSeparateTail(bindHead(finish), bound);
    const auto input = [&](std::optional<std::size_t> slot) { return slot ? bound.inputs[*slot] : nullptr; };
    finish.bias = input(tail->bias);
    finish.addend = input(tail->addend);
    finish.gate = input(tail->gate);
    if (tail->bounds) {
        finish.low = static_cast<float>(tail->bounds->low);
        finish.high = static_cast<float>(tail->bounds->high);
    }
    return bindHead(finish);
}

Finish shifted(Finish finish, Index rowOffset, Index column) {
    if (finish.bias != nullptr) finish.bias += column;
    if (finish.addend != nullptr) finish.addend += rowOffset + column;
    if (finish.gate != nullptr) finish.gate += rowOffset + column;
    finish.output += rowOffset + column;
    return finish;
}

void sumParts(float* parts, Index count, Index partStride, Share rows, Index channels, const Finish& finish) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        float* sums = parts + row * channels;
        for (Index part = 1; part < count; ++part) simd().add(sums, sums + part * partStride, sums, channels);
        simd().finishRow(sums, shifted(finish, row * channels, 0), channels);
    }
}

}  // namespace tensordyno::cpu
