// MPI lives in a module of its own, so that the programs start on machines that have none.
#pragma once

#include <optional>

#include "engine/team/host_channel.h"

namespace tensordyno {

struct Letter {
    int from = 0;
    std::string text;
};

/// This process as one of MPI's ranks.
class MpiRank {
public:
    virtual ~MpiRank() = default;
    virtual HostChannel& channel() = 0;

    // For one thread, while others use the host channel. Neither waits for the other side.
    virtual void post(int to, std::string text) = 0;
    virtual std::optional<Letter> collect() = 0;

    /// Waits for all ranks.
    virtual void finish() = 0;
};

/// Starts MPI, once. Throws std::runtime_error.
using MpiEntry = MpiRank* (*)();
inline constexpr const char* mpiEntryName = "tensordynoMpi";

}  // namespace tensordyno
