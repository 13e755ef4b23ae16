// What a user says of an ONNX file's inputs and outputs. The parsers throw a UsageError.
#pragma once

#include <optional>

#include "engine/core/sizes.h"

namespace tensordyno {

struct InputShape {
    std::string name;
    std::vector<std::int64_t> shape;
    bool operator==(const InputShape&) const = default;
};

/// One number for all of an input's values, or else an .npy file.
struct InputValues {
    std::string name;
    std::optional<double> number;
    std::string path;
    bool operator==(const InputValues&) const = default;
};

/// The first three lists are sorted by name.
struct FileSettings {
    std::vector<Dimension> dimensions;
    std::vector<InputShape> shapes;
    std::vector<InputValues> values;
    std::vector<std::string> outputs;  ///< the tensors at which the graph is cut
    bool operator==(const FileSettings&) const = default;
};

/// As --dim, --shape, --input and --output take them. Any may be absent.
struct TypedSettings {
    std::optional<std::string> dim;
    std::optional<std::string> shape;
    std::optional<std::string> input;
    std::optional<std::string> output;
};

/// One for each combination of the dimensions' sizes, as in "length=16,64,past=0".
std::vector<FileSettings> parseSettings(const TypedSettings& typed);
TypedSettings typedFormOf(const FileSettings& settings);

}  // namespace tensordyno
