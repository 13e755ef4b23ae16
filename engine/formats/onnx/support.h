// Which files we have the operators for, and what to do about the others.
#pragma once

#include <stdexcept>

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

std::vector<std::string> supportedOperators();

/// Throws std::invalid_argument, with all the operators that we lack at once.
void requireSupported(const FileModel& file);

/// A clause with the option that ends the pass before such nodes; nothing if no work would be left.
std::string adviceToCutBefore(const FileGraph& graph, const std::function<bool(const FileNode&)>& isObstacle);

/// The node of the main graph that could not be converted.
class NodeFault : public std::invalid_argument {
public:
    NodeFault(const FileNode& faulty, const char* cause);
    const FileNode* node;
};

}  // namespace tensordyno::onnx_import
