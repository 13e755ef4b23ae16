#include "engine/backends/cpu/integers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>

namespace tensordyno::cpu {
namespace {

std::int64_t integerIn(float word) { return std::bit_cast<std::int32_t>(word); }
float wordOf(std::int64_t integer) { return std::bit_cast<float>(static_cast<std::int32_t>(integer)); }

std::int64_t floorQuotient(std::int64_t a, std::int64_t b) {
    if (b == 0) return 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace

void computeOnIntegers(const Term& term, const float* a, const float* b, float* result, Index count) {
    const auto each = [&](auto function) {
        for (Index i = 0; i < count; ++i) result[i] = wordOf(function(integerIn(a[i]), integerIn(b[i])));
    };
    const double low = term.attributes.low;
    const double high = term.attributes.high;
    const auto clamped = [least = toInt32(low), most = toInt32(high)](std::int64_t x, std::int64_t /*same*/) {
        return std::clamp<std::int64_t>(x, least, most);
    };
    const auto gated = [&](std::int64_t x, std::int64_t gate) {
        return static_cast<double>(gate) > low && static_cast<double>(gate) < high ? x : 0;
    };
    switch (term.op) {
        case Op::add: each(std::plus()); break;
        case Op::subtract: each(std::minus()); break;
        case Op::multiply: each(std::multiplies()); break;
        case Op::floorDivide: each(floorQuotient); break;
        case Op::greater: each(std::greater()); break;
        case Op::equal: each(std::equal_to()); break;
        case Op::clamp: each(clamped); break;
        case Op::clampGradient: each(gated); break;
        default: throw std::logic_error(fmt::format("{} has no form for integers", nameOf(term.op)));
    }
}

void convertWords(const float* x, bool fromIntegers, bool toIntegers, float* result, Index count) {
    for (Index i = 0; i < count; ++i) {
        const double value = fromIntegers ? static_cast<double>(integerIn(x[i])) : x[i];
        result[i] = toIntegers ? wordOf(toInt32(value)) : static_cast<float>(value);
    }
}

}  // namespace tensordyno::cpu
