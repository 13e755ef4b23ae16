#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <functional>
#include <map>

#include "engine/formats/files.h"

namespace tensordyno::onnx_import {

/// The values of tensors whose messages lack them, since they lie in a mapped file.
using MappedValues = std::map<const onnx::TensorProto*, SharedBytes>;

struct MappedModel {
    onnx::ModelProto proto;
    MappedValues values;
    std::string sha256;  ///< of the file, and then of its external weights
    std::vector<FileStamp> files;
};

// Both throw std::invalid_argument with the cause. The second gives a message that holds all its weights.
MappedModel mapModel(const std::filesystem::path& path);
onnx::ModelProto parseWithWeights(const std::filesystem::path& path);

inline bool isOwnDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Throws std::invalid_argument if it names none.
Index opsetOf(const onnx::ModelProto& proto);

/// Calls visit(graph) for it and for the graphs in its nodes, however deep.
void forEachGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);

}  // namespace tensordyno::onnx_import
