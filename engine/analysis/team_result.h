// A team's members' results as one result.
#pragma once

#include "engine/core/protocol.h"

namespace tensordyno {

/// `own` is by rank. A member that gave no result counts as cancelled.
Result combineResults(const TeamPlan& plan, std::vector<Result> own);

}  // namespace tensordyno
