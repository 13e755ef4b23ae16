// NCCL, and RCCL, which has the same interface.
#pragma once

#include "engine/backends/cuda_hip/gpu.h"

namespace tensordyno::cuda_hip {

/// The fabrics that it opens must not outlive the card.
CollectivesLibrary findCollectives(const Gpu& gpu);

}  // namespace tensordyno::cuda_hip
