// How a member of a team keeps in touch with the worker. See engine/core/protocol.h.
#pragma once

#include <cstdio>
#include <string>

#include "app/runner/leash.h"

namespace tensordyno {

struct LocalSeat {
    int rank = 0;
    int size = 0;
    std::string memoryName;
};

[[noreturn]] void serveAsMember(const LocalSeat& seat, std::FILE* output, Leash& leash);

/// Throws std::runtime_error if MPI cannot be used.
[[noreturn]] void serveAsRank(Launcher launcher, const std::string& adapter, std::FILE* output, Leash& leash);

}  // namespace tensordyno
