#pragma once

#include "engine/compile/device.h"
#include "engine/compile/program.h"

namespace tensordyno {

/// For each step, some candidates in order of preference.
using Rankings = std::vector<std::vector<Candidate>>;

/// The backend's own order, without those that want too much workspace, unless all do.
Rankings listCandidates(Device& device, const Program& program, KernelSet kernels, Index workspaceLimit);

}  // namespace tensordyno
