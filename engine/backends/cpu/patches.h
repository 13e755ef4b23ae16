// Winograd's F(4x4, 3x3) needs a quarter of the multiplications. Each 6x6 patch of the input becomes 36 values per
// channel, each of those takes part in the matrix product of one plane, and the 36 results become 4x4 outputs.
#pragma once

#include <array>

#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {

inline constexpr Index planes = patchSide * patchSide;
inline constexpr Index filterTaps = 9;
inline constexpr Index planeGap = 16;  ///< keeps the planes from all falling into the same sets of the cache

/// How a 3x3 convolution's maps are cut into patches. With a dilation of d, a patch's cells lie d pixels apart.
class Patches {
public:
    /// A data gradient is the convolution that leads from dy to dx, with the filters turned round.
    explicit Patches(const Step& step);

    /// Whether the step is a convolution, or a gradient of one, that the method fits.
    static bool suit(const Step& step);

    Index count() const { return g_.images * down_ * across_; }
    Index sourceChannels() const { return g_.channels; }
    Index targetChannels() const { return g_.filters; }

    /// The pixels under a patch's cells. Those outside the map are `zeros`.
    std::array<const float*, planes> sourceCells(Index patch, const float* source, const float* zeros) const;

    /// Where a patch's outputs start; negative outside the map.
    std::array<Index, patchStep * patchStep> targetOffsets(Index patch) const;

private:
    template <Index Side>
    std::array<Index, Side * Side> pixelsOf(Index patch, const Window& padding, Index height, Index width) const;

    Geometry g_;
    Index down_;
    Index across_;
};

}  // namespace tensordyno::cpu
