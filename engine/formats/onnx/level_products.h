// A layer between dequantised tensors, as a product of their levels. Kernels multiply signed bytes and pad with the
// level 0, so the zeros are made up for afterwards:
//
//   sum (x - a)(w - b) = sum x w - b sum x - a sum (w - b)
//
// The last sum is a constant. It runs over the taps that lie inside the image, so near an edge each pixel has its own.
#pragma once

#include "engine/formats/onnx/arithmetic.h"

namespace tensordyno::onnx_import {

struct Layer {
    Array x;
    Array filters;  ///< [outputs, inputs of a group, ...]
    std::function<Array(const Array& x, const Array& filters)> apply;
    std::optional<Array> bias;
    Index groups = 1;
    bool pads = false;
};

/// Absent unless the graph states levels, and both factors are made of them, with one scale for x and at most one for
/// each filter.
std::optional<Array> productOfLevels(const Layer& layer);

}  // namespace tensordyno::onnx_import
