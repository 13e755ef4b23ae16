// If and Loop. A pass is recorded once, so their conditions must follow from shapes and constants.
#pragma once

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {

/// Converts a graph within a node for these inputs, and gives its outputs.
using RunGraph = std::function<Arrays(const FileGraph&, const Arrays&)>;

inline constexpr std::array<std::string_view, 2> controlFlowOperators{"If", "Loop"};

Arrays followControlFlow(const Call& call, const RunGraph& run);

bool isControlFlow(const FileNode& node);

}  // namespace tensordyno::onnx_import
