// Holds what a user says of a file against the file. Faults are thrown as std::invalid_argument.
#pragma once

#include "engine/core/file_settings.h"
#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// Gives open axes their sizes and inputs their values, and moves the outputs. The contents of .npy files become a part
/// of the model's hash.
void applySettings(FileModel& model, const FileSettings& settings);

}  // namespace tensordyno::onnx_import
