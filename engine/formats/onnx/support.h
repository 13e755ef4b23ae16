// Which files we have the operators for, and what to do about the others.
#pragma once

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

std::vector<std::string> supportedOperators();

/// Throws std::invalid_argument, with all the operators that we lack at once.
void requireSupported(const FileModel& file);

}  // namespace tensordyno::onnx_import
