// An ONNX model of opset 17 as plain values, and how it is written.
#pragma once

#include <functional>
#include <iosfwd>
#include <variant>

#include "engine/graph/shape.h"

namespace onnx {
class ModelProto;
}

namespace tensordyno {

// Other programs ignore these. With them, a file that is imported again describes the same model.
inline constexpr auto frozenMark = "not trained";      // an initializer's doc_string
inline constexpr auto uncountedMark = "not counted";   // a node's
inline constexpr auto batchDenotation = "DATA_BATCH";  // of an input's axis, as ONNX defines it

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
    bool isTrained = false;
};

using OnnxAttributes = std::vector<std::pair<std::string, std::variant<Index, float, Shape, std::string>>>;

struct OnnxNode {
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    OnnxAttributes attributes;
    bool isCounted = true;
};

struct OnnxFile {
    std::vector<OnnxTensor> inputs;
    std::vector<OnnxTensor> outputs;
    std::vector<OnnxInitializer> initializers;
    std::vector<OnnxNode> nodes;
};

/// Throws a UsageError if the weights exceed the 2 GiB that one ONNX file can hold.
void writeOnnx(std::ostream& stream, const OnnxFile& file, Index batch);

/// The same for any model, which is signed as ours.
void writeAsOwn(std::ostream& stream, onnx::ModelProto& model);

}  // namespace tensordyno
