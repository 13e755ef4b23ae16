#pragma once

#include "engine/compile/device.h"
#include "engine/compile/program.h"

namespace tensordyno {

struct Placement {
    std::size_t arena = 0;
    Index offset = 0;
    Index bytes = 0;

    bool overlaps(const Placement& other) const {
        return arena == other.arena && bytes > 0 && other.bytes > 0 && offset < other.offset + other.bytes &&
               other.offset < offset + bytes;
    }
};

/// Where everything lies, decided before anything is allocated.
struct MemoryPlan {
    std::vector<Index> arenas;  ///< their sizes
    std::vector<Placement> tensors;
    std::vector<Placement> buckets;  ///< each is a whole arena

    // These have an entry for each step.
    std::vector<Placement> workspaces;
    std::vector<std::optional<Placement>> packedFilters;  ///< read in place of the filters' tensor
    std::vector<std::size_t> firstToPack;                 ///< the first step that reads the same packed filters
    std::vector<bool> barrierBefore;

    Index totalBytes() const;
    Index largestArena() const;

    /// Where a step finds its inputs, in their order.
    std::vector<Placement> reads(const Program& program, std::size_t step) const;

    /// A step's outputs, then its workspace.
    std::vector<Placement> writes(const Program& program, std::size_t step) const;
};

/// Takes a kernel for each step. Only a single tensor can make an arena larger than `arenaLimit`.
MemoryPlan planMemory(const Program& program, std::span<const Candidate> kernels, Index arenaLimit);

/// Proves that each step finds the values it expects, and that every hazard has a barrier; neither software drivers nor
/// validation layers can be relied on to show a missing one. Throws std::logic_error.
void checkPlan(const Program& program, const MemoryPlan& plan);

}  // namespace tensordyno
