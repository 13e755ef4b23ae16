// Winograd's matrices, from the points at which they evaluate polynomials: 0, some pairs of opposite sign, and
// infinity.
#pragma once

#include <array>

#include "engine/backends/cpu/simd.h"

namespace tensordyno::cpu {

/// For patches of that side. The pairs are the ones that rounded least, of those that were tried.
template <Count Side>
struct Points {
    static constexpr Count pairs = Side / 2 - 1;

    static constexpr double point(Count pair) {
        if (Side == 6) return std::array{0.625, 1.5}[pair];
        return (Side > 8 ? std::array{1.0, 3.0, 1.0 / 3, 0.625, 1.625} : std::array{1.0, 2.0, 0.5, 0.0, 0.0})[pair];
    }

    static constexpr double power(Count pair, Count exponent) {
        return exponent == 0 ? 1 : point(pair) * power(pair, exponent - 1);
    }

    /// Of u^degree, in the product of u - point^2 over all pairs but one. To leave none out, give `pairs`.
    static constexpr double coefficient(Count degree, Count leftOut) {
        std::array<double, pairs + 1> all{1};
        for (Count pair = 0; pair < pairs; ++pair) {
            for (Count i = pairs; i >= 0 && pair != leftOut; --i)
                all[i] = (i > 0 ? all[i - 1] : 0) - power(pair, 2) * all[i];
        }
        return all[degree];
    }

    /// What interpolation divides by, which the filters' transform takes on. `pairs` stands for the point 0.
    static constexpr double weight(Count own) {
        double product = own == pairs ? 1 : 2 * power(own, 2);
        for (Count pair = 0; pair < pairs; ++pair) {
            if (pair != own) product *= (own == pairs ? 0 : power(own, 2)) - power(pair, 2);
        }
        return 1 / product;
    }
};

}  // namespace tensordyno::cpu
