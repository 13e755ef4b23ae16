#pragma once

#include "engine/core/names.h"
#include "engine/graph/operators.h"

namespace tensordyno {

struct TrainingRecipe {
    Optimizer optimizer = Optimizer::sgd;
    double rate = 1e-4;
    double weightDecay = 4e-5;
    std::optional<double> largestNorm;  ///< a longer gradient, of all weights together, is scaled down to it
    bool scaleLoss = false;             ///< by the input named lossScaleName, which starts at 1
};

inline constexpr std::string_view lossScaleName = "loss_scale";

/// The input that turns a sum of replicas' gradients into their mean. It starts at 1.
inline constexpr std::string_view replicaShareName = "replica_share";

/// Whether an input is no data, but set once.
inline bool isSetting(std::string_view name) { return name == lossScaleName || name == replicaShareName; }

/// Adds the backward pass of a scalar loss and the update of every parameter. The loss and the gradients become
/// outputs: without weight decay, and without the loss scale, except for the predictions' gradients.
void addTraining(Value loss, const TrainingRecipe& recipe);

}  // namespace tensordyno
