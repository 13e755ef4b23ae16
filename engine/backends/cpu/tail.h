#pragma once

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/simd.h"

namespace tensordyno::cpu {

/// A tail that a Finish can do. The numbers are slots of the step's inputs.
struct SimpleTail {
    std::optional<std::size_t> bias;
    std::optional<std::size_t> addend;
    std::optional<std::size_t> gate;
    std::optional<Attributes> bounds;
};

std::optional<SimpleTail> matchSimpleTail(const Step& step);

/// Makes a head's task with `bindHead`, and gives it the tail: in registers if that is simple, or else afterwards.
Task withTail(const Bound& bound, const std::function<Task(const Finish&)>& bindHead);

/// The same finish, for a row that starts at that offset and column.
Finish shifted(Finish finish, Index rowOffset, Index column);

/// Adds partial results, which lie `partStride` apart, into the first, and finishes some of its rows.
void sumParts(float* parts, Index count, Index partStride, Share rows, Index channels, const Finish& finish);

}  // namespace tensordyno::cpu
