// Narrow groups of a convolution would leave most of a vector or a tile empty. So neighbouring groups are bundled into
// one, whose filters are zero outside their own group's channels.
#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

/// For a lowered graph. Afterwards every group's channels and filters are multiples of that number, or there is only
/// one group.
Graph bundleGroups(Graph lowered, Index multiple);

}  // namespace tensordyno
