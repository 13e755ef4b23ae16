// The ONNX forms of the operators that have weights, windows or moments.
#pragma once

#include "engine/formats/onnx/export/builder.h"
#include "engine/formats/onnx/export/forward_pass.h"

namespace tensordyno {

/// A convolution of any kind, together with its bias. The result is named after the bias's addition, if it has one.
OnnxTensor exportConvolution(OnnxBuilder& builder, const Graph& graph, const ForwardPass& pass, NodeId id);

/// Batch, instance or layer norm.
OnnxTensor exportNormalisation(OnnxBuilder& builder, const Graph& graph, NodeId id);

OnnxTensor exportPool(OnnxBuilder& builder, const Graph& graph, NodeId id);
OnnxTensor exportResize(OnnxBuilder& builder, const Graph& graph, NodeId id);

}  // namespace tensordyno
