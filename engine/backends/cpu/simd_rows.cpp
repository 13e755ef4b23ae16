// The loops that formulas are made of.
#include "engine/backends/cpu/simd_targets.h"
#include "engine/graph/fill.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_rows.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

// It must follow those.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

template <class Operation>
HWY_INLINE void binary(const float* a, const float* b, float* result, Count count, Operation operation) {
    forEachVector(count, [&](auto some, Count i)
                             HWY_ATTR { some.store(operation(some.load(a + i), some.load(b + i)), result + i); });
}

/// Highway's functions may turn a NaN into a number, which would hide it from the checks.
template <class Function>
HWY_INLINE void unary(const float* x, float* result, Count count, Function function) {
    forEachVector(count, [&](auto some, Count i) HWY_ATTR {
        const Vector v = some.load(x + i);
        some.store(hn::IfThenElse(hn::IsNaN(v), v, function(Full(), v)), result + i);
    });
}

void add(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Add(x, y); });
}

void subtract(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Sub(x, y); });
}

void multiply(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Mul(x, y); });
}

void divide(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::Div(x, y); });
}

void greater(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::IfThenElseZero(hn::Gt(x, y), all(1)); });
}

void equal(const float* a, const float* b, float* result, Count count) {
    binary(a, b, result, count, [](auto x, auto y) HWY_ATTR { return hn::IfThenElseZero(hn::Eq(x, y), all(1)); });
}

void shiftAndScale(const float* x, float shift, float scale, float* result, Count count) {
    forEachVector(count, [&](auto some, Count i) HWY_ATTR {
        some.store(hn::Mul(hn::Add(some.load(x + i), all(shift)), all(scale)), result + i);
    });
}

float sumOfSquares(const float* x, Count count) {
    Vector total = all(0);
    forEachVector(count, [&](auto some, Count i) HWY_ATTR {
        const Vector v = some.load(x + i);
        total = hn::MulAdd(v, v, total);
    });
    return hn::GetLane(hn::SumOfLanes(Full(), total));
}

void squareRoot(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full, auto v) HWY_ATTR { return hn::Sqrt(v); });
}

// Highway's is valid up to 104, where it has long overflowed. Below the other bound it would give slow subnormals.
HWY_INLINE hn::Vec<Full> boundedExp(Full d, hn::Vec<Full> x) {
    const auto least = hn::Set(d, -87);
    return hn::IfThenZeroElse(hn::Lt(x, least), hn::Exp(d, hn::Clamp(x, least, hn::Set(d, 100))));
}

void exponential(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR { return boundedExp(d, v); });
}

float sum(const float* x, Count count) {
    Vector sums = hn::Zero(Full());
    forEachVector(count, [&](auto some, Count i) HWY_ATTR { sums = hn::Add(sums, some.load(x + i)); });
    return hn::GetLane(hn::SumOfLanes(Full(), sums));
}

float exponentiate(float* x, float largest, float scale, Count count) {
    unary(x, x, count,
          [=](Full d, auto v) HWY_ATTR { return boundedExp(d, hn::Mul(hn::Sub(v, all(largest)), all(scale))); });
    return sum(x, count);
}

void hyperbolicTangent(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR { return hn::Tanh(d, v); });
}

void logistic(const float* x, float* result, Count count) {
    unary(x, result, count, [](Full d, auto v) HWY_ATTR {
        return hn::Div(hn::Set(d, 1), hn::Add(hn::Set(d, 1), boundedExp(d, hn::Neg(v))));
    });
}

// x P(x^2) / Q(x^2), fitted for the least relative error, which in float32 is below 4e-7. Beyond the bound, erf rounds
// to 1.
void errorFunction(const float* x, float* result, Count count) {
    constexpr float bound = 3.92F;
    unary(x, result, count, [](Full, Vector v) HWY_ATTR {
        const Vector square = hn::Mul(v, v);
        Vector above = all(2.05008337e-06F);
        Vector below = all(3.80917372e-05F);
        for (const float factor : {0.000284883921F, 0.00376565824F, 0.0527488515F, 0.190407395F, 1.12837911F})
            above = hn::MulAdd(above, square, all(factor));
        for (const float factor : {0.00116254599F, 0.0149692986F, 0.114109501F, 0.502076924F, 1.0F})
            below = hn::MulAdd(below, square, all(factor));
        const Vector size = hn::Min(hn::Div(hn::Mul(above, hn::Abs(v)), below), all(1));
        return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(square, all(bound * bound)), size, all(1)), v);
    });
}

float largest(const float* x, Count count) {
    auto leaders = hn::Set(Full(), x[0]);
    Count i = 0;
    for (; i + lanes <= count; i += lanes) leaders = hn::Max(leaders, hn::LoadU(Full(), x + i));
    float leader = hn::GetLane(hn::MaxOfLanes(Full(), leaders));
    for (; i < count; ++i) leader = std::max(leader, x[i]);
    return leader;
}

void fill(float value, float* result, Count count) {
    forEachVector(count, [&](auto some, Count i) HWY_ATTR { some.store(all(value), result + i); });
}

void finishRow(const float* sums, const Finish& shared, Count count) {
    const Finish finish = shared;
    forEachVector(count, [&](auto some, Count i) HWY_ATTR { finishVector(some, some.load(sums + i), finish, 0, i); });
}

// A plain loop, which the compiler vectorises for each instruction set.
void drawMask(std::uint32_t element, std::uint32_t stream, std::uint32_t pass, float keep, float* result, Count count) {
    const float kept = 1 / keep;
    for (Count i = 0; i < count; ++i)
        result[i] = kept * static_cast<float>(dropoutKeeps(element++, stream, pass, keep));
}

/// Calls body(tag, index) on whole vectors, and then on the remaining values one by one.
template <class Body>
HWY_INLINE void forEachTag(Count count, Body body) {
    Count i = 0;
    for (; i + lanes <= count; i += lanes) body(Full(), i);
    for (; i < count; ++i) body(hn::CappedTag<float, 1>(), i);
}

void widen(const std::uint16_t* x, float* result, Count count) {
    forEachTag(count, [&](auto d, Count i) HWY_ATTR {
        const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, decltype(d)>(), x + i);
        const auto bits = hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<decltype(d)>(), halves));
        hn::StoreU(hn::BitCast(d, bits), d, result + i);
    });
}

// Highway's own conversion truncates.
void narrow(const float* x, std::uint16_t* result, Count count) {
    constexpr float quietNan = std::numeric_limits<float>::quiet_NaN();  // others could round to a number
    forEachTag(count, [&](auto d, Count i) HWY_ATTR {
        const hn::RebindToUnsigned<decltype(d)> words;
        const hn::Rebind<std::uint16_t, decltype(d)> halves;
        const auto value = hn::LoadU(d, x + i);
        const auto bits = hn::BitCast(words, hn::IfThenElse(hn::IsNaN(value), hn::Set(d, quietNan), value));
        const auto isOdd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
        const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(isOdd, hn::Set(words, 0x7fff))));
        hn::StoreU(hn::DemoteTo(halves, hn::BitCast(hn::RebindToSigned<decltype(d)>(), rounded)), halves, result + i);
    });
}

}  // namespace

void listRowLoops(Simd& loops) {
    loops.add = add;
    loops.subtract = subtract;
    loops.multiply = multiply;
    loops.divide = divide;
    loops.greater = greater;
    loops.equal = equal;
    loops.squareRoot = squareRoot;
    loops.exponential = exponential;
    loops.exponentiate = exponentiate;
    loops.hyperbolicTangent = hyperbolicTangent;
    loops.logistic = logistic;
    loops.errorFunction = errorFunction;
    loops.sum = sum;
    loops.sumOfSquares = sumOfSquares;
    loops.shiftAndScale = shiftAndScale;
    loops.largest = largest;
    loops.fill = fill;
    loops.finishRow = finishRow;
    loops.drawMask = drawMask;
    loops.widen = widen;
    loops.narrow = narrow;
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listRowLoops);

void addRowLoops(Simd& loops) { HWY_DYNAMIC_DISPATCH(listRowLoops)(loops); }

}  // namespace tensordyno::cpu
#endif
