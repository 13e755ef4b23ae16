#pragma once

#include "engine/formats/onnx/export/builder.h"

namespace tensordyno {

/// Spells a view with Reshape, Slice, Transpose and Pad, or as DepthToSpace if it is that.
OnnxTensor exportView(OnnxBuilder& builder, const Graph& graph, NodeId id);

}  // namespace tensordyno
