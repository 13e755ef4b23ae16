#pragma once

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// The nodes that the graph's outputs need, each after those that it reads. Throws std::invalid_argument for a cycle,
/// and for a name that is made twice.
std::vector<const FileNode*> neededNodes(const FileGraph& graph);

}  // namespace tensordyno::onnx_import
