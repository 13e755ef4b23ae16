// Which of a GPU's routes is its default: the one that runs the probe fastest.
#pragma once

#include <vector>

#include "engine/core/protocol.h"

namespace tensordyno {

Test probeTest();

/// The routes of the GPUs that "all" includes and that have more than one.
std::vector<DeviceInfo> routesToProbe(const Inventory& inventory);

/// For each GPU whose routes all have a result among `probes`, puts the best first and says why in `chosenBecause`.
/// A route that failed comes last. Before speed count the precisions that are `needed`, and that a driver is native.
Inventory withBestRoutesFirst(Inventory inventory, const std::vector<Result>& probes,
                              const std::vector<Precision>& needed = {});

}  // namespace tensordyno
