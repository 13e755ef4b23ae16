#pragma once

#include "engine/measure/together/together.h"
#include "engine/team/host_collectives.h"

namespace tensordyno {

/// NCCL's or RCCL's if all members can use it, and else the host's. Writes into the result which it is, and why.
std::unique_ptr<Collectives> openCollectives(const Membership& member, Pace pace, Result& result);

/// Under MPI, adds to the result's transport the protocol and adapters that `transfer` is seen to use.
void watchRoute(const Membership& member, Index bytes, const std::function<void()>& transfer, Result& result);

}  // namespace tensordyno
