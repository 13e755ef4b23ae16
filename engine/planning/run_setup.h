#pragma once

#include "engine/core/run.h"

namespace tensordyno {

/// Describes a run that is about to start. The history gives it its id and time.
RunInfo prepareRun(RunRequest request, std::string label, const Inventory& inventory, const Catalog& catalog);

}  // namespace tensordyno
