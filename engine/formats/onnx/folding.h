#pragma once

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {

/// Computes the nodes whose inputs are all known, such as arithmetic on shapes. A converter builds them in a graph of
/// their own, which the reference evaluates in float64. So no operator is written twice.
class Folder {
public:
    /// Nothing if an input is unknown or trained, or if it would take too long; the engine then folds it later.
    std::optional<Arrays> fold(const Call& call, const Converter& convert);

private:
    double budget_ = 0x1p27;  // values and multiplications, over the whole file
};

}  // namespace tensordyno::onnx_import
