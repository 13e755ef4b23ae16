#pragma once

#include "engine/compile/program.h"

namespace tensordyno {

/// A program of one step, which stands in for a large convolution in a CPU's autotuning round: the same operator,
/// window, channels, types and constness, on fewer images and lines. A CPU's speed no longer depends on the size once
/// each of its `threads` has some blocks of work. An epilogue that no kernel fuses costs them all the same, and is left
/// out, so steps that differ only in that or in their batch have proxies with one signature.
///
/// Other operators have none, nor has a step that it would not halve.
std::optional<Program> proxyOf(const Step& step, Precision precision, Index threads);

}  // namespace tensordyno
