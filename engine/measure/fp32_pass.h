// One untimed pass in fp32. It calibrates int8, and is what narrower precisions' outputs are held against.
#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

struct Fp32Pass {
    Ranges ranges;
    std::vector<HostTensor> outputs;  ///< in the order of the graph's
};

/// On the context's device, with untuned portable kernels. It finds the ranges of the watched nodes.
Fp32Pass runFp32Pass(const Context& context, Program program, const std::set<NodeId>& watched = {});

/// The largest relative L2 distance of any output of real numbers. Absent if there is none, or it is not finite.
std::optional<double> distanceFrom(const Fp32Pass& pass, const Graph& graph, const KnownValues& results);

}  // namespace tensordyno
