#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <functional>

#include "engine/graph/shape.h"

namespace tensordyno::onnx_import {

struct WholeModel {
    onnx::ModelProto proto;  ///< with its external weights inside it
    std::string sha256;
};

/// Throws std::invalid_argument with the cause.
WholeModel parseWithWeights(const std::filesystem::path& path);

inline bool isOwnDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Throws std::invalid_argument if it names none.
Index opsetOf(const onnx::ModelProto& proto);

/// Calls visit(graph) for it and for the graphs in its nodes, however deep.
void forEachGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);

}  // namespace tensordyno::onnx_import
