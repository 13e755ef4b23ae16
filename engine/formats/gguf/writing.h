#pragma once

#include <iosfwd>

#include "engine/graph/language_model.h"

namespace tensordyno::gguf {

/// A built-in model, with no vocabulary, as llama-bench runs it.
void writeModel(std::ostream& stream, const LanguageModel& model);

}  // namespace tensordyno::gguf
