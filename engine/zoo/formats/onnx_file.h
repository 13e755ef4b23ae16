// An ONNX model of opset 17 as plain values, and how it is written.
#pragma once

#include <functional>
#include <iosfwd>
#include <variant>

#include "engine/graph/shape.h"

namespace tensordyno {

/// How a file lays out a node's values.
struct OnnxLayout {
    Shape shape;
    bool channelsFirst = false;  ///< otherwise they are in the node's own order
};

struct OnnxTensor {
    std::string name;
    OnnxLayout layout;
    bool isInteger = false;  ///< int64, or else float32
};

struct OnnxInitializer {
    OnnxTensor tensor;
    std::function<std::string()> bytes;  ///< called only when the file is written, since weights are large
};

using OnnxAttributes = std::vector<std::pair<std::string, std::variant<Index, float, Shape, std::string>>>;

struct OnnxNode {
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    OnnxAttributes attributes;
};

struct OnnxFile {
    std::vector<OnnxTensor> inputs;
    std::vector<OnnxTensor> outputs;
    std::vector<OnnxInitializer> initializers;
    std::vector<OnnxNode> nodes;
};

/// Throws a UsageError if the weights exceed the 2 GiB that one ONNX file can hold.
void writeOnnx(std::ostream& stream, const OnnxFile& file);

/// Whether a file begins as writeOnnx begins its own.
bool isOwnOnnx(std::istream& file);

}  // namespace tensordyno
