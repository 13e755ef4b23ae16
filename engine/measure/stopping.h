#pragma once

#include <optional>
#include <span>

#include "engine/results/test.h"

namespace tensordyno {

/// Above this uncertainty of its median, a result is marked as noisy.
inline constexpr double noisyUncertainty = 0.02;

/// Decides when a test has enough samples.
class StoppingRule {
public:
    explicit StoppingRule(const PassRule& rule) : rule_(rule) {}

    /// Call it after each pass, with all the samples so far and the time since the first began.
    std::optional<StopReason> check(std::span<const double> samples, double elapsedS);

    /// How far the test has come, at least.
    double fraction(std::size_t samples, double elapsedS) const;

private:
    PassRule rule_;
    std::size_t nextLook_ = 0;
};

}  // namespace tensordyno
