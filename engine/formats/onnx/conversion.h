// From an ONNX file to a forward pass. Faults are thrown as std::invalid_argument, and name their node.
#pragma once

#include "engine/formats/onnx/call.h"
#include "engine/formats/onnx/inputs.h"
#include "engine/formats/onnx/support.h"
#include "engine/graph/model.h"

namespace tensordyno::onnx_import {

/// Adds the pass and its predictions to the model's graph, and fills in its layers, notes and ports. Returns the
/// outputs that a loss can be made of.
std::vector<Value> convert(Model& model, const FileModel& file, const InputSizes& sizes, Mode mode);

}  // namespace tensordyno::onnx_import
