// A user's own model: an ONNX or GGUF file, or Darknet's .cfg. These functions throw a ModelError that names the file.
#pragma once

#include "engine/graph/language_model.h"
#include "engine/graph/model.h"
#include "engine/graph/training.h"

namespace tensordyno {

/// Its name follows from its contents, so the history knows it wherever it lies.
ModelInfo inspectModelFile(const ModelFile& file);

/// Fills in the model's graph, in training with its backward pass, and all that describes it.
void buildFromFile(Model& model, const Test& test, const TrainingRecipe& recipe);

LanguageModel languageModelIn(const ModelFile& file);

/// Weights are read where they lie, so a test proves nothing if its file was written to meanwhile.
void requireUnchanged(const ModelFile& file);

inline constexpr GraphLimits limitsOfFiles{.nodes = 500'000, .elements = 0x1p40, .macs = 0x1p58};

}  // namespace tensordyno
