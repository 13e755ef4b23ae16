// A test's graph, whether it is built in or read from a file.
#pragma once

#include <memory>

#include "engine/core/inventory.h"
#include "engine/graph/graph.h"

namespace tensordyno {

namespace onnx_import {
struct Ports;
}

/// A user's file cannot be read, or cannot take a test's batch or size.
class ModelError : public UsageError {
public:
    using UsageError::UsageError;
};

/// The file has gone or changed since its test was chosen.
class UnreadableModel : public ModelError {
public:
    using ModelError::ModelError;
};

struct Batch {
    Index count = 0;
    Sizes size;
    Index steps = 0;  ///< see Test
};

struct Model {
    Graph graph;  ///< one whole pass in the test's mode, not yet lowered
    Sizes size;
    std::vector<LayerInfo> layers;
    std::string unit;
    Index items = 0;  ///< of one pass, as the unit counts them
    std::vector<std::string> notes;
    Index weightBytes = 0;                            ///< only of a language model
    std::shared_ptr<const onnx_import::Ports> ports;  ///< if it is from an ONNX file
    std::optional<Index> steps;
    std::vector<InputInfo> inputs;  ///< an ONNX file's, as it names and orders them
};

}  // namespace tensordyno
