// An ONNX file as plain values. Nothing in them has been checked, but that each tensor has the bytes for its shape.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "engine/formats/files.h"

namespace tensordyno::onnx_import {

/// With ONNX's codes. A file may hold others.
enum class Element : std::int32_t {
    float32 = 1,
    uint8 = 2,
    int8 = 3,
    uint16 = 4,
    int16 = 5,
    int32 = 6,
    int64 = 7,
    boolean = 9,
    float16 = 10,
    float64 = 11,
    uint32 = 12,
    uint64 = 13,
    bfloat16 = 16,
    float8 = 17,  ///< E4M3. Like the next two, it is only for levels
    uint4 = 21,
    int4 = 22,
};

constexpr bool isReal(Element element) {
    using enum Element;
    return element == float32 || element == float16 || element == float64 || element == bfloat16;
}

/// 0 for the types that we lack.
Index bitsOf(Element element);
inline Index bytesOf(Element element, Index count = 1) { return divideUp(count * bitsOf(element), 8); }

/// As NumPy spells it.
std::string typeNameOf(Element element);

/// Throws std::invalid_argument for those.
Element requireKnown(Element element);

double decode(Element element, std::span<const std::byte> bytes, Index index);

inline constexpr double mostElements = 0x1p40;
inline constexpr std::size_t mostAxes = 16;
inline constexpr std::size_t mostFileNodes = 250'000;
inline constexpr Index oldestOpset = 7;
inline constexpr Index newestOpset = 29;

/// In older opsets, a batch norm asks for the batch's statistics by naming further outputs.
inline constexpr Index firstOpsetWithTrainingMode = 14;

struct FileTensor {
    std::string name;
    Element element = Element::float32;
    Shape shape;
    SharedBytes data;
    bool isFrozen = false;  ///< our own dumps mark what their model does not train
};

struct FileGraph;

struct FileAttribute {
    std::vector<Index> integers;  ///< a single value is a list of one
    std::vector<double> reals;
    std::vector<std::string> texts;
    std::optional<FileTensor> tensor;
    std::shared_ptr<const FileGraph> graph;
    std::string reference;  ///< in a function's body: the attribute of its call that this one stands for
};

struct FileNode {
    std::string type;  ///< after its domain, unless that is ONNX's own
    std::string name;
    std::vector<std::string> inputs;  ///< one that is left out is empty, as is such an output
    std::vector<std::string> outputs;
    std::map<std::string, FileAttribute> attributes;
    bool isUncounted = false;  ///< our own dumps mark the multiplications that are no part of their model's
};

struct FileGraph {
    std::vector<FileNode> nodes;
    std::vector<FileTensor> initializers;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
};

struct FileAxis {
    std::optional<Index> size;
    std::string symbol;  ///< axes with the same one have the same size
    bool denotesBatch = false;
    bool mixes = false;          ///< some output depends on several of its places; see batch_axis.h
    std::optional<Index> given;  ///< the user's size for an open one
};

struct FileInput {
    std::string name;
    Element element = Element::float32;
    std::vector<FileAxis> axes;
    std::function<double(Index)> values;  ///< the user's, in the order of its axes
};

/// What open axes get unless the user chooses; see preparation.h.
struct UsualSizes {
    ImageSize image{224, 224};
    Index length = 128;
    Index channels = 3;
    bool statesHaveBatchSecond = false;  ///< as a recurrent layer's do
};

struct FileModel {
    Index opset = 0;
    std::vector<FileInput> inputs;  ///< without those that an initializer gives a value
    FileGraph graph;
    std::string sha256;
    std::vector<FileStamp> files;  ///< that its tensors lie in
    UsualSizes usual;
};

/// Throws std::invalid_argument with the cause.
FileModel readModel(const std::filesystem::path& path);

/// Calls visit(node) for its nodes, and for those of the graphs in them.
void forEachNode(const FileGraph& graph, const std::function<void(const FileNode&)>& visit);

/// "node 'conv1' (Conv)"
std::string describe(const FileNode& node);

}  // namespace tensordyno::onnx_import
