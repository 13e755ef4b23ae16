// Joining arrays, and picking from them.
#pragma once

#include "engine/formats/onnx/arithmetic.h"

namespace tensordyno::onnx_import {

Array joined(std::vector<Array> parts, std::size_t axis);

/// Negative amounts cut.
Array padded(const Array& x, const Shape& before, const Shape& after, double value = 0);

/// ONNX's Gather. Negative numbers count from the end.
Array gathered(const Array& x, std::size_t axis, const Array& numbers);
Array picked(const Array& x, std::size_t axis, const Shape& numbers);

struct Tap {
    Index source = 0;
    double weight = 0;
};

/// For each place along an axis, the places that it is made of. These serve whatever our kernels' windows cannot do.
using Taps = std::vector<std::vector<Tap>>;

/// Throws unless so many are few enough to list.
void requireListable(double places, double tapsEach);

Array weightedSums(const Array& x, std::size_t axis, const Taps& taps);
Array maxima(const Array& x, std::size_t axis, const Taps& taps);

}  // namespace tensordyno::onnx_import
