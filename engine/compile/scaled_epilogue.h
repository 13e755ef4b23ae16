#pragma once

#include "engine/compile/step.h"

namespace tensordyno {

/// The usual epilogue of a convolution of integer levels: (sum x scale + bias + addend x addendScale) x gain + shift,
/// which is then clamped to the bounds. The numbers are slots of the step's inputs.
struct ScaledEpilogue {
    std::optional<std::size_t> scale;  ///< for each channel, like the bias; never absent
    std::optional<std::size_t> bias;
    std::optional<std::size_t> addend;       ///< of the output's shape, or of one of its images'
    std::optional<std::size_t> addendScale;  ///< one positive number, like the gain
    std::optional<std::size_t> gain;
    std::optional<std::size_t> shift;  ///< one number
    std::optional<Attributes> bounds;
};

std::optional<ScaledEpilogue> matchScaledEpilogue(const Step& step);

/// Whether all images share its addend.
inline bool sharesAddend(const Step& step, const ScaledEpilogue& epilogue) {
    return epilogue.addend && step.inputs[*epilogue.addend].layout.shape != step.epilogue.shape;
}

}  // namespace tensordyno
