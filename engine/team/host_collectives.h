#pragma once

#include "engine/compile/device.h"
#include "engine/team/host_channel.h"

namespace tensordyno {

/// With `beside`, a thread works while the device runs its passes; otherwise all the work is left to `finish`.
enum class Pace : std::uint8_t { beside, atFinish };

/// Joins any devices, through the host's memory. The copies over the bus do not overlap the device's passes.
std::unique_ptr<Collectives> openHostCollectives(Device& device, HostChannel& channel, Pace pace);

}  // namespace tensordyno
