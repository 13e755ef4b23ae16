// A file's own functions. ONNX's inliner would do this, but Debian 12's libonnx predates it.
#pragma once

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

struct FileFunction {
    FileGraph body;
    std::map<std::string, FileAttribute> defaults;
};

/// By the type of the nodes that call them.
using Functions = std::map<std::string, FileFunction>;

/// Replaces every call by a copy of the body. Throws std::invalid_argument if that does not end, or grows too large.
FileGraph inlined(const FileGraph& graph, const Functions& functions);

}  // namespace tensordyno::onnx_import
