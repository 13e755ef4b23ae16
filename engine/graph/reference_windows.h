#pragma once

#include "engine/graph/reference.h"

namespace tensordyno {

/// The reference for a contraction or window op. With one input, `second` is the same as `first`.
void evaluateWindow(const Graph& graph, NodeId id, const HostTensor& first, const HostTensor& second,
                    const Segment& segment, Exact& result);

}  // namespace tensordyno
