#pragma once

#include <filesystem>

#include "engine/runtime/context.h"

namespace tensordyno {

/// Runs one sequence, and writes its tokens, its logits, and a built-in model as a GGUF file.
void dumpLanguageModel(const Context& context, const Test& test, const std::filesystem::path& folder, Result& result);

}  // namespace tensordyno
