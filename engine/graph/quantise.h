// Inference in 8 bits: symmetric, with a scale for each filter and for each activation.
#pragma once

#include <map>
#include <set>

#include "engine/graph/graph.h"

namespace tensordyno {

/// The largest magnitude that each activation took in a calibration, by its node in the lowered graph.
using Ranges = std::map<NodeId, double>;

/// The activations of a lowered graph that quantise rounds. Each is an input of some step.
std::set<NodeId> activationsToRound(const Graph& lowered);

/// Convolutions with constant filters, fully connected layers included, multiply 8-bit levels, and their epilogues
/// scale the sums. A feature map that is rounded is stored only so, and max pools and concatenations keep its levels.
/// The rest stays in floating point, such as a transformer's residual stream, whose outliers would not survive.
/// An activation without a range gets a made-up one, which is enough to plan memory.
/// The precision is int8 or fp8.
Graph quantise(const Graph& lowered, Precision precision, const Ranges& ranges);

}  // namespace tensordyno
