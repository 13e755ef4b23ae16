#pragma once

#include "engine/formats/onnx/export/builder.h"

namespace tensordyno {

/// The forward pass of a graph that is not lowered, with its starting weights, as a framework would export it: images
/// channels first, sequences channels last, and fully connected layers as matrices. Random draws become inputs, and so
/// in training do values that no gradient flows through. The graph must outlive the result.
/// Throws std::logic_error for an operator that no model's forward pass has.
OnnxBuilder exportOnnx(const Graph& graph);

}  // namespace tensordyno
