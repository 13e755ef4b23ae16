#pragma once

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {

/// A window along one axis.
struct Slide {
    Index size = 1;
    Index stride = 1;
    Index dilation = 1;
    Index before = 0;
    Index after = 0;

    Index span() const { return (size - 1) * dilation + 1; }

    /// Throws std::invalid_argument if there is none.
    Index outputsOf(Index input) const;
};

using Slides = std::vector<Slide>;

/// For the axes of the node's first input after the channels, with the padding that `pads` gives.
Slides statedSlides(const Call& call, const Shape& sizes);

/// The same, but `auto_pad` is heeded.
Slides slidesOf(const Call& call, const Shape& sizes);

/// Shares a total as `auto_pad` says.
void spreadPadding(const Call& call, Index total, Slide& slide);

/// For one or two axes.
Window windowOf(const Slides& slides);

Array convolution(const Call& call);
Array transposedConvolution(const Call& call);

}  // namespace tensordyno::onnx_import
