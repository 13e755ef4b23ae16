// Whether a test fits a device, known from its memory plan before anything is allocated.
#pragma once

#include "engine/compile/memory_plan.h"
#include "engine/runtime/context.h"
#include "engine/runtime/rankings.h"

namespace tensordyno {

/// What the device has free, within the user's limit.
Index availableBytes(const Context& context);

/// As this device runs it.
Program compileFor(const Device& device, const Graph& graph, Precision precision);

/// For each step, the kernel that needs the least memory, moved to the front.
Rankings leanestFirst(Rankings rankings);

MemoryPlan planFor(const Program& program, const Rankings& rankings, const DeviceLimits& limits);

/// Leaves out the batch that would fit.
Fit judgePlan(const Context& context, const Program& program, const MemoryPlan& plan);

/// Throws ModelError if nothing of the graph would run in int8.
Calibration requireCalibration(const Graph& graph, const CompileOptions& options);

/// With the leanest kernels.
Fit judgeProgram(const Context& context, const Program& program, KernelSet kernels);

/// The same for a graph's program, and for its calibration if it needs one.
Fit judgeModel(const Context& context, const Graph& graph, const Program& program, KernelSet kernels);

/// The same, with the batch that would fit. A test with `largestBatch` fits if a batch of 1 does.
Fit fitOf(const Context& context, const Test& test);

/// Searches below `tooLarge`.
std::optional<Index> largestFittingBatch(const Context& context, Test test, Index tooLarge = maxBatch + 1);

/// Needs no device; the memory is what a GPU would need, without workspace.
Description describeTest(const Test& test);

}  // namespace tensordyno
