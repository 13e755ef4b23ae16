// What a file says of its own arithmetic.
#pragma once

#include <set>

#include "engine/core/names.h"
#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// With it, MatMulNBits may round its input.
inline constexpr Index accuracyLevelOfInt8 = 4;

bool isQuantised(const FileNode& node);
bool isQuantised(const FileGraph& graph);

/// What it multiplies by the scales of dynamically rounded activations. Those are the filters' scales, and no weights.
std::set<std::string> filterScalesIn(const FileGraph& graph);

/// int8 or fp8, if it rounds activations to 8 bits or allows that. A file with only its weights quantised has none.
std::optional<Precision> statedPrecisionOf(const FileGraph& graph);

}  // namespace tensordyno::onnx_import
