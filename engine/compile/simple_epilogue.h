#pragma once

#include "engine/compile/step.h"

namespace tensordyno {

/// The epilogues that libraries and hand-written kernels can fuse: main operator + bias + addend, which is then clamped
/// to the bounds or, with a gate, kept where the gate lies between them. The numbers are slots of the step's inputs.
struct SimpleEpilogue {
    std::optional<std::size_t> bias;
    std::optional<std::size_t> addend;
    std::optional<std::size_t> gate;
    std::optional<Attributes> bounds;
};

std::optional<SimpleEpilogue> matchSimpleEpilogue(const Step& step);

}  // namespace tensordyno
