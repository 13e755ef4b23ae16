#pragma once

#include "engine/team/host_channel.h"

namespace tensordyno {

/// For the processes of one machine, which agree on a name that no other team has. Returns when all are there. Throws
/// TestFailure.
std::unique_ptr<HostChannel> joinThroughSharedMemory(const std::string& name, int rank, int size);

}  // namespace tensordyno
