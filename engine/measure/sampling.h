// Warming up and timing, whatever the work.
#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

struct TimedLoop {
    double itemsPerPass = 0;     ///< in the result's unit
    double expectedSeconds = 0;  ///< of one call
    std::function<void()> runUntimed;

    /// Adds one sample to the result, and returns how many passes it ran for that.
    std::function<Index()> runTimed;
    bool startsOverAfterPause = true;  ///< otherwise only the sample with the pause is dropped
};

/// Beyond this, every other sample is dropped, unless the rule asks for a number of passes.
inline constexpr std::size_t mostSamplesKept = 20'000;

/// For a recording that holds `copies` passes. Its samples are the times of one.
TimedLoop timedLoopOf(Pass& pass, Index copies, double itemsPerPass, double expectedSeconds, Result& result);

/// Fills in the samples and the sensors, but not the figures, which may only follow the last checks. No sample
/// holds a pause.
void takeSamples(const Context& context, const TimedLoop& loop, const PassRule& rule, Result& result);
void deriveFigures(const TimedLoop& loop, Result& result);

inline constexpr double msPerSecond = 1000;

}  // namespace tensordyno
