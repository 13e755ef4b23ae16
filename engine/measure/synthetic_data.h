// Generated data that can be learnt: the same on every device, and new in every step, so it cannot be learnt by heart.
#pragma once

#include "engine/compile/program.h"
#include "engine/graph/reference.h"

namespace tensordyno {

/// How many classes, or words, a model chooses from.
Index classesOf(const Graph& graph);

/// The inputs of one training step, for a classifier of images or a translator.
KnownValues syntheticBatch(const Program& program, Index step);

}  // namespace tensordyno
