#pragma once

#include "engine/backends/cuda_hip/modules.h"

namespace tensordyno::cuda_hip {

/// What a command must wait for.
enum class Follows : std::uint8_t {
    everything,
    lastBarrier,  ///< all that the last command which follows everything had to wait for
    lastCommand,
};

struct TimedCommand {
    Command command;
    double seconds = 0;  ///< what it is expected to take
    Follows follows = Follows::everything;
};

/// `action` is what a failure says the device was doing. The commands' kernels must be prepared.
std::unique_ptr<Pass> recordPass(const Gpu& gpu, const Modules& modules, const std::vector<TimedCommand>& commands,
                                 std::string action);

}  // namespace tensordyno::cuda_hip
