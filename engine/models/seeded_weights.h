// Weights for language models that nobody need download. Speed depends on their types and shapes, and not on what they
// have learnt.
#pragma once

#include "engine/graph/language_model.h"

namespace tensordyno {

/// In llama.cpp's mix of that name, one of builtInWeights().
LanguageModel seededModel(const ChatModel& model, std::string_view mix);

/// The same types and shapes, with values that keep activations near 1 at every depth.
LanguageModel withSeededWeights(LanguageModel model);

}  // namespace tensordyno
