// A ScaledEpilogue as oneDNN's scales, bias and post-ops.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "engine/backends/cpu/kernels.h"
#include "engine/compile/scaled_epilogue.h"

namespace tensordyno::cpu {

/// `filterAxes` is the mask of the weights' axes that count the filters. The addend is arranged like the output.
void addScaling(dnnl::primitive_attr& attributes, const ScaledEpilogue& epilogue, int filterAxes,
                const dnnl::memory::desc& addend);

/// Adds the primitive's arguments. The task fills them from the step's inputs, and must run before the primitive.
Task bindScaling(const Bound& bound, const ScaledEpilogue& epilogue, const dnnl::primitive_desc& primitive,
                 const dnnl::memory::desc& addend, std::unordered_map<int, dnnl::memory>& arguments);

}  // namespace tensordyno::cpu
