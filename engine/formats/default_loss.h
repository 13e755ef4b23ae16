#pragma once

#include "engine/graph/model.h"
#include "engine/graph/operators.h"

namespace tensordyno {

/// A file says nothing of training, so each of these outputs is held against random targets: by the cross-entropy if it
/// has one row for each item of the batch, and else by a smooth L1 error, whose gradient stays bounded at any scale.
/// Notes which. Throws std::invalid_argument if there are none.
Value defaultLoss(Model& model, const std::vector<Value>& outputs, Index batch);

}  // namespace tensordyno
