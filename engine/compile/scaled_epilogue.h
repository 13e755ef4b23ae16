#pragma once

#include "engine/compile/step.h"

namespace tensordyno {

/// The usual epilogue of a convolution of 8-bit levels: (sum x scale + bias + addend x addendScale) x gain, which is
/// then clamped to the bounds. The numbers are slots of the step's inputs.
struct ScaledEpilogue {
    std::optional<std::size_t> scale;  ///< for each channel, like the bias; never absent
    std::optional<std::size_t> bias;
    std::optional<std::size_t> addend;
    std::optional<std::size_t> addendScale;  ///< one positive number, like the gain
    std::optional<std::size_t> gain;
    std::optional<Attributes> bounds;
};

std::optional<ScaledEpilogue> matchScaledEpilogue(const Step& step);

}  // namespace tensordyno
