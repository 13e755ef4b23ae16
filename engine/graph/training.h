#pragma once

#include "engine/graph/operators.h"
#include "engine/results/names.h"

namespace tensordyno {

struct TrainingRecipe {
    Optimizer optimizer = Optimizer::sgd;
    double rate = 1e-4;
    double weightDecay = 4e-5;
    bool scaleLoss = false;  ///< by the input named lossScaleName, which starts at 1
};

inline constexpr std::string_view lossScaleName = "loss_scale";

/// Turns a classifier's forward pass into a training pass: random labels, softmax cross-entropy, backward, update.
void addClassifierTraining(Graph& graph, const TrainingRecipe& recipe);

/// Adds the backward pass of a scalar loss and the update of every parameter. The loss and the gradients become
/// outputs: without weight decay, and without the loss scale, except for the predictions' gradients.
void addTraining(Value loss, const TrainingRecipe& recipe);

}  // namespace tensordyno
