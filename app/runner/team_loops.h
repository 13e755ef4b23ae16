// How a member of a team keeps in touch with the worker. See engine/core/protocol.h.
#pragma once

#include <cstdio>
#include <string>

#include "app/runner/parent_watch.h"

namespace tensordyno {

struct LocalRank {
    int rank = 0;
    int size = 0;
    std::string memoryName;
};

[[noreturn]] void serveAsMember(const LocalRank& own, std::FILE* output, ParentWatch& parentWatch);

/// Throws std::runtime_error if MPI cannot be used.
[[noreturn]] void serveAsRank(Launcher launcher, const std::string& adapter, std::FILE* output,
                              ParentWatch& parentWatch);

}  // namespace tensordyno
