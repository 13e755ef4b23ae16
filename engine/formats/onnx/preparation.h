// From a file as it was read to one that can run: what the user left open is found by trial conversions.
#pragma once

#include "engine/core/file_settings.h"
#include "engine/formats/onnx/inputs.h"
#include "engine/formats/onnx/support.h"

namespace tensordyno::onnx_import {

/// Throws std::invalid_argument if the settings do not suit it, or we lack one of its operators.
void prepare(FileModel& model, const FileSettings& settings);

/// Whether a batch and a size alone would give its inputs the shapes that the user's dimensions and shapes do.
bool followsFromBatchAndSize(const FileModel& model);

/// What the user could change after a conversion has failed, as a clause; often nothing.
std::string adviceOnInputs(const FileModel& model, const InputSizes& sizes, const NodeFault& fault);

}  // namespace tensordyno::onnx_import
