#pragma once

#include "engine/backends/vulkan/pipelines.h"

namespace tensordyno::vulkan {

struct Command {
    kernels::Dispatch dispatch;
    double seconds = 0;
    std::uint32_t argumentOffset = 0;  ///< set by the pass
};

std::vector<Command> listCommands(std::span<const Launch> launches, const kernels::Target& target);

/// `action` is what a failure says the device was doing.
std::unique_ptr<Pass> recordPass(const Gpu& gpu, Pipelines& pipelines, std::vector<Command> commands,
                                 std::string action);

}  // namespace tensordyno::vulkan
