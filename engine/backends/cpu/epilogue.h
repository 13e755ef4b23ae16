#pragma once

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/simd.h"
#include "engine/compile/simple_epilogue.h"

namespace tensordyno::cpu {

/// Makes a main operator's task with `bindMainOp`, and gives it the epilogue: in registers if that is simple, or else
/// afterwards.
Task withEpilogue(const Bound& bound, const std::function<Task(const Finish&)>& bindMainOp);

/// The same finish, for a row that starts at that offset and column.
Finish shifted(Finish finish, Index rowOffset, Index column);

/// For one part of a sum that is gathered in the output.
Finish finishOfPart(Finish whole, bool isFirst, bool isLast);

/// Adds partial results, which lie `partStride` apart, into the first, and finishes some of its rows.
void sumParts(float* parts, Index count, Index partStride, Share rows, Index channels, const Finish& finish);

}  // namespace tensordyno::cpu
