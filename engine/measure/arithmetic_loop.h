#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

inline constexpr double loopCompilingSeconds = 20;

/// The arithmetic utility kernel, at a size that takes a device long enough to be timed.
class ArithmeticLoop {
public:
    ArithmeticLoop(const Context& context, Units units, Precision precision, PeakLoop loop);

    Pass& pass() const { return *pass_; }
    double seconds() const { return seconds_; }
    Index bytes() const { return output_.bytes; }

    Index operations() const;

    /// Runs it once more on a spoilt output. Every thread's sums must be exact.
    void check() const;

private:
    double totalOf(Index thread) const;

    /// First enough rounds to outweigh a thread's start, then enough blocks, and then more rounds. False at the limit.
    bool grow(double wantedFactor);

    void record();

    Device& device_;
    PeakLoop loop_;
    Index blocks_;
    Step step_;
    std::unique_ptr<Buffer> buffer_;
    Region output_;
    std::unique_ptr<Pass> pass_;
    double seconds_ = 0;
};

}  // namespace tensordyno
