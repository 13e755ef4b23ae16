#pragma once

#include <optional>
#include <span>

#include "engine/core/test.h"

namespace tensordyno {

/// Decides when a test has warmed up, and when it has enough samples.
class StoppingRule {
public:
    explicit StoppingRule(const PassRule& rule) : rule_(rule) {}

    /// Call it before each untimed pass. `usualS` is how long a method with no rule of its own warms up.
    bool isWarm(std::size_t passes, double elapsedS, double usualS) const;

    /// Call it after each pass, with all the samples so far and the time since the first began.
    std::optional<StopReason> check(std::span<const double> samples, double elapsedS);

    /// How far the test has come, at least.
    double fraction(std::size_t samples, double elapsedS) const;

private:
    /// Of this many timed passes.
    std::size_t keptOf(std::size_t passes) const;
    bool hasConverged(std::span<const double> samples, double elapsedS);

    PassRule rule_;
    std::size_t nextLook_ = 0;
};

}  // namespace tensordyno
