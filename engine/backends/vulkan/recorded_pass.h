#pragma once

#include "engine/backends/vulkan/pipelines.h"

namespace tensordyno::vulkan {

/// Some of a dispatch's blocks.
struct Cut {
    Index firstBlock = 0;
    Index blocks = 0;
    double seconds = 0;
};

/// Cuts a dispatch to the device's limit on blocks, and to secondsPerSubmission.
std::vector<Cut> cutDispatch(Index blocks, double seconds, Index blocksPerDispatch);

std::unique_ptr<Pass> recordPass(const Gpu& gpu, Pipelines& pipelines, std::span<const Launch> launches);

}  // namespace tensordyno::vulkan
