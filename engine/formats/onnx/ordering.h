#pragma once

#include <set>

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// In a branch or a loop's body, they hide the same names outside it.
std::set<std::string> namesDefinedIn(const FileGraph& graph);

/// Its inputs, and what its branches take from outside.
std::vector<std::string> namesReadBy(const FileNode& node);

/// The nodes that the graph's outputs need, each after those that it reads. Throws std::invalid_argument for a cycle,
/// and for a name that is made twice.
std::vector<const FileNode*> neededNodes(const FileGraph& graph);

}  // namespace tensordyno::onnx_import
