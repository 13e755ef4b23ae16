#pragma once

#include "engine/graph/graph.h"

namespace tensordyno {

/// What a backend wants of the steps that it gets.
struct CompileOptions {
    /// The narrowest floats' rows fill whole 16-byte packs, and other rows have room for as many elements.
    bool padsRows = false;
    bool joinsSteps = false;  ///< it takes row steps and, in training, compounds; see row_groups.h and compound.h
    bool masksGates = false;  ///< it can store single bytes; see gate_masks.h
    bool recomputes = false;  ///< training trades some pointwise steps for memory; see recomputation.h

    /// Whether it runs this attention, softmax or layer norm whole. If not, or if null, it gets their simpler
    /// operators.
    bool (*claims)(const Node& node, Mode mode) = nullptr;

    /// What holds the activations of a network that we quantise, where they are not rounded to 8 bits.
    DataType besideLevels = DataType::float32;

    /// With more tokens than this, a language model's products read 16-bit activations, for matrix units. With fewer
    /// they read float32, or 8-bit blocks.
    Index mostVectorRows = std::numeric_limits<Index>::max();
};

}  // namespace tensordyno
