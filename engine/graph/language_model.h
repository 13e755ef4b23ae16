// A language model's weights, whether they are seeded or lie in a file.
#pragma once

#include "engine/core/chat_models.h"
#include "engine/graph/graph.h"

namespace tensordyno {

struct Weight {
    Shape shape;
    DataType type = DataType::float32;
    Fill fill;

    Layout layout() const { return Layout::dense(type, shape); }
};

/// How positions beyond those that a model was trained on are squeezed in.
struct RopeScaling {
    double factor = 1;
    Index yarnContext = 0;  ///< with YaRN, the trained length; otherwise all frequencies are divided alike
};

/// If a model has it, it divides each rotary frequency.
inline constexpr auto ropeDivisorsName = "rope_freqs.weight";
inline constexpr auto embeddingName = "token_embd.weight";

struct LanguageModel {
    DecoderShape shape;
    std::string mix;  ///< "q4_k_m"
    std::map<std::string, Weight, std::less<>> weights;
    RopeScaling scaling;
    bool isBuiltIn = true;
};

/// Some rows of a weight, in its own type.
HostTensor rowsOfWeight(const LanguageModel& model, const std::string& name, Index first, Index count);

}  // namespace tensordyno
