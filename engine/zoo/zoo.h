#pragma once

#include "engine/graph/graph.h"
#include "engine/results/inventory.h"

namespace tensordyno {

std::vector<ModelInfo> builtInModels();

struct Model {
    Graph graph;  ///< one whole pass in the test's mode, not yet lowered
    ImageSize size;
    std::vector<LayerInfo> layers;
    std::string unit;
    Index items = 0;  ///< of one pass, as the unit counts them
};

/// Throws a UsageError for an unknown model, or for a mode, variant, batch or size that it cannot take.
Model buildModel(const Test& test);

/// What buildModel gives for a single layer. It has no size, and counts no items.
Model buildExercise(const Test& test);

}  // namespace tensordyno
