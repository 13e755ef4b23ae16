// Attention hides values by adding the lowest float or minus infinity. The checks allow no infinity, and two of the
// former add up to it, so Graph::maskedOut takes their place, but only where the outputs cannot tell.
#pragma once

#include <set>

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

class Masks {
public:
    explicit Masks(const FileGraph& graph);

    /// Whether a hugely negative constant among the node's inputs can only end in a softmax or the like.
    bool areReadBy(const FileNode& node) const;

private:
    std::set<std::string> shown_;  // the values whose size matters, however negative they are
};

}  // namespace tensordyno::onnx_import
