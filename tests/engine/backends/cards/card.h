// The card that on-card.sh has chosen, and what its real compiler makes of our kernels.
#pragma once

#include "engine/backends/vulkan/adapter.h"

namespace tensordyno::testing {

const vulkan::Adapter& card();

struct Spills {
    std::uint64_t all = 0;  ///< on AMD, vector registers; on Intel, the instructions that store them

    /// On Intel, the stores and loads in any loop around products. On AMD, all.
    std::uint64_t inMainLoop = 0;
};

// These two go through the product's own pipelines.
Spills spillsOf(const kernels::Source& source);
std::string assemblyOf(const kernels::Source& source);

}  // namespace tensordyno::testing
