#pragma once

#include "engine/graph/model.h"

namespace tensordyno {

std::vector<ModelInfo> builtInModels();

/// Those of the suite generative, which are not among the former.
std::vector<ModelInfo> generativeModels();

/// Throws a UsageError for an unknown model, or for a mode, variant, batch or size that it cannot take.
Model buildModel(const Test& test);

/// What buildModel gives for a single layer. It has no size, and counts no items.
Model buildMicrobenchmark(const Test& test);

}  // namespace tensordyno
