// Arithmetic, comparisons, activations and casts.
#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/formats/onnx/levels.h"

namespace tensordyno::onnx_import {
namespace {

using Formula = std::function<Value(Value)>;

Converter unary(Formula formula) {
    return single([formula = std::move(formula)](const Call& call) { return mapped(call[0], formula); });
}

/// For a formula that depends on the node's attributes.
Converter activation(Value (*formula)(Value, const Call&)) {
    return single([=](const Call& call) { return mapped(call[0], [&](Value x) { return formula(x, call); }); });
}

Converter comparison(Value (*formula)(Value, Value)) {
    return single([=](const Call& call) { return as(Element::boolean, combined(call[0], call[1], formula)); });
}

Converter pairwise(std::function<Array(const Array&, const Array&)> combine) {
    return single([combine = std::move(combine)](const Call& call) {
        const Arrays all = call.all();
        return std::accumulate(all.begin() + 1, all.end(), all.front(), combine);
    });
}

Value negative(Value x) { return x * -1; }
Value sign(Value x) { return above(x, 0) - above(negative(x), 0); }
Value truncated(Value x) { return floor(absolute(x)) * sign(x); }
Value isNonZero(Value x) { return 1 - equal(x, literal(*x.graph, 0)); }
Value reciprocal(Value x) { return literal(*x.graph, 1) / x; }
Value hardSigmoid(Value x, double slope, double shift) { return clamp(x * slope + shift, 0, 1); }
/// Far below zero, adding 1 would round all of the result away, so there the logarithm is its series.
Value softplus(Value x) {
    const Value t = exp(negative(absolute(x)));
    return relu(x) + choose(above(t, 0.005), log(t + 1), t * (1 - t * 0.5));
}
Value belowZero(Value x) { return clamp(x, -unbounded, 0); }
Value elu(Value x, double height, double width = 1) {
    return relu(x) + (exp(belowZero(x) * (1 / width)) + -1) * height;
}

Value truncatedQuotient(Value a, Value b) { return floorDivide(absolute(a), absolute(b)) * (sign(a) * sign(b)); }

Value wholePower(Value x, Index exponent) {
    if (exponent < 0) return reciprocal(wholePower(x, -exponent));
    if (exponent < 2) return exponent == 1 ? x : literal(*x.graph, 1);
    const Value root = wholePower(x, exponent / 2);
    return exponent % 2 == 0 ? root * root : root * root * x;
}

Value power(Value x, Value y) {
    constexpr double largestWholeExponent = 64;
    if (const Node exponent = (*y.graph)[y.id]; exponent.op == Op::literal) {
        const double number = exponent.attributes.number;
        if (std::abs(number) == 0.5) return number > 0 ? sqrt(x) : rsqrt(x);
        if (std::abs(number) <= largestWholeExponent && number == std::floor(number))
            return wholePower(x, static_cast<Index>(number));
    }
    const Value isOdd = y - floor(y * 0.5) * 2;
    const Value size = exp(log(clamp(absolute(x), std::numeric_limits<float>::min(), unbounded)) * y);
    return size * (1 - stopGradient(isOdd) * above(negative(x), 0) * 2);
}

Array pow(const Call& call) {
    const Array result = combined(call[0], call[1], power);
    return isReal(result.element) ? result : mapped(result, [](Value x) { return truncated(x * (1 + 1e-6)); });
}

Array divide(const Call& call) {
    return isReal(call[0].element) ? call[0] / call[1] : combined(call[0], call[1], truncatedQuotient);
}

Value realRemainder(Value a, Value b, bool truncates) {
    const Value ofInfinity = truncates ? a : choose(above(negative(a * sign(b)), 0), b, a);
    return choose(above(absolute(b), std::numeric_limits<float>::max()), ofInfinity,
                  a - b * (truncates ? truncated(a / b) : floor(a / b)));
}

Array modulo(const Call& call) {
    const bool truncates = call.flag("fmod");
    return combined(call[0], call[1], [&](Value a, Value b) {
        if (isReal(call[0].element)) return realRemainder(a, b, truncates);
        return a - b * (truncates ? truncatedQuotient(a, b) : floorDivide(a, b));
    });
}

Array smaller(const Array& a, const Array& b) {
    return combined(a, b, [](Value first, Value second) { return choose(greater(first, second), second, first); });
}

Array clip(const Call& call) {
    const auto isSetting = [&](std::size_t slot) { return !call.has(slot) || call[slot].known; };
    if (!isSetting(1) || !isSetting(2)) {
        const Array raised = call.has(1) ? larger(call[0], call[1]) : call[0];
        return call.has(2) ? smaller(raised, call[2]) : raised;
    }
    const double high = call.has(2) ? scalarOf(call[2]) : call.real("max", unbounded);
    const double low = std::min(call.has(1) ? scalarOf(call[1]) : call.real("min", -unbounded), high);
    return mapped(call[0], [&](Value x) { return clamp(x, low, high); });
}

/// Reals keep the run's precision, whatever the file asks for.
Array cast(const Array& x, Element to) {
    requireKnown(to);
    if (x.element != to && (to == Element::float8 || bitsOf(to) < 8)) {
        require(x.known && to == Element::float8, fmt::format("only QuantizeLinear can make {}", typeNameOf(to)));
        return quantised(
            x, {filled(x.graph(), {}, x.element, 1), filled(x.graph(), {}, to, 0)});  // PyTorch writes zeros so
    }
    if (to == Element::boolean && x.element != to) return as(to, mapped(x, isNonZero));
    return as(to, isReal(x.element) && !isReal(to) ? mapped(x, truncated) : x);
}

Value leaky(Value x, double slope) { return slope > 0 ? leakyRelu(x, slope) : relu(x) + belowZero(x) * slope; }

Value anyGelu(Value x, const Call& call) {
    if (call.word("approximate", {"none", "tanh"}) == "none") return gelu(x);
    return x * sigmoid((x + x * x * x * 0.044715) * (2 * std::sqrt(2 / std::numbers::pi)));
}

Arrays dropOut(const Call& call) {
    const Array& x = call[0];
    const Array all = filled(call.graph, x.shape, Element::boolean, 1);
    const bool drops = call.mode == Mode::training || (call.has(2) && scalarOf(call[2]) != 0);
    if (!drops || x.known) return {x, all};
    const double keep = 1 - (call.has(1) ? scalarOf(call[1]) : call.real("ratio", 0.5));
    require(keep > 0 && keep <= 1, "its ratio must be from 0 to below 1");
    if (keep == 1) return {x, all};
    const Array stored = settled(x);
    Array mask = stored;
    mask.value = {&call.graph, call.graph[dropout(stored.value, keep).id].inputs[1]};
    call.findings.ports.masks.push_back({call.node.outputs.at(0), mask});
    return {stored * mask, isGreater(mask, call.scalar(0))};
}

Converters arithmetic() {
    return {
        {"Abs", unary(absolute)},
        {"Add", pairwise(std::plus())},
        {"Ceil", unary([](Value x) { return negative(floor(negative(x))); })},
        {"Clip", single(clip)},
        {"Cos", unary([](Value x) { return cos(x); })},
        {"Div", single(divide)},
        {"Erf", unary([](Value x) { return erf(x); })},
        {"Erfc", unary([](Value x) { return 1 - erf(x); })},  // not in the standard, but tf2onnx writes it
        {"Exp", unary([](Value x) { return exp(x); })},
        {"Floor", unary([](Value x) { return floor(x); })},
        {"Log", unary([](Value x) { return log(x); })},
        {"Max", pairwise(larger)},
        {"Mean", single([](const Call& call) {
             return pairwise(std::plus())(call).front() * (1 / static_cast<double>(call.inputs.size()));
         })},
        {"Min", pairwise(smaller)},
        {"Mod", single(modulo)},
        {"Mul", pairwise(std::multiplies())},
        {"Neg", unary(negative)},
        {"Pow", single(pow)},
        {"Reciprocal", unary(reciprocal)},
        {"Round", unary(rounded)},
        {"Sign", unary(sign)},
        {"Sin", unary([](Value x) { return sin(x); })},
        {"Sqrt", unary([](Value x) { return sqrt(x); })},
        {"Sub", pairwise(std::minus())},
        {"Sum", pairwise(std::plus())},
    };
}

Converters logic() {
    return {
        {"And", pairwise(std::multiplies())},
        {"Cast", single([](const Call& call) { return cast(call[0], static_cast<Element>(call.integer("to"))); })},
        {"CastLike", single([](const Call& call) { return cast(call[0], call[1].element); })},
        {"Equal", comparison(equal)},
        {"Greater", comparison(greater)},
        {"GreaterOrEqual", comparison([](Value a, Value b) { return 1 - greater(b, a); })},
        {"IsNaN", single([](const Call& call) {
             return as(Element::boolean, mapped(call[0], [](Value x) { return 1 - equal(x, x); }));
         })},
        {"Less", comparison([](Value a, Value b) { return greater(b, a); })},
        {"LessOrEqual", comparison([](Value a, Value b) { return 1 - greater(a, b); })},
        {"Not", unary([](Value x) { return 1 - x; })},
        {"Or", comparison([](Value a, Value b) { return above(a + b, 0); })},
        {"Where", single([](const Call& call) { return chosen(call[0], call[1], call[2]); })},
        {"Xor", comparison([](Value a, Value b) { return 1 - equal(a, b); })},
    };
}

Converters activations() {
    return {
        {"Celu",
         activation([](Value x, const Call& call) { return elu(x, call.real("alpha", 1), call.real("alpha", 1)); })},
        {"Dropout", dropOut},
        {"Elu", activation([](Value x, const Call& call) { return elu(x, call.real("alpha", 1)); })},
        {"Gelu", activation(anyGelu)},
        {"HardSigmoid", activation([](Value x, const Call& call) {
             return hardSigmoid(x, call.real("alpha", 0.2F), call.real("beta", 0.5));
         })},
        {"HardSwish", unary([](Value x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); })},
        {"LeakyRelu", activation([](Value x, const Call& call) { return leaky(x, call.real("alpha", 0.01F)); })},
        {"Mish", unary(mish)},
        {"PRelu", single([](const Call& call) {
             return combined(call[0], call[1], [](Value x, Value slope) { return relu(x) + belowZero(x) * slope; });
         })},
        {"Relu", unary(relu)},
        {"Selu", activation([](Value x, const Call& call) {
             return elu(x, call.real("alpha", 1.6732632423543772)) * call.real("gamma", 1.0507009873554805);
         })},
        {"Sigmoid", unary(sigmoid)},
        {"Softplus", unary(softplus)},
        {"Softsign", unary([](Value x) { return x / (absolute(x) + 1); })},
        {"Swish", activation([](Value x, const Call& call) { return x * sigmoid(x * call.real("alpha", 1)); })},
        {"Tanh", unary([](Value x) { return tanh(x); })},
        {"ThresholdedRelu", activation([](Value x, const Call& call) { return x * above(x, call.real("alpha", 1)); })},
    };
}

}  // namespace

Converters pointwiseConverters() {
    Converters all = arithmetic();
    all.merge(logic());
    all.merge(activations());
    return all;
}

}  // namespace tensordyno::onnx_import
