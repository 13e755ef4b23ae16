// Winograd's method needs fewer multiplications: F(4x4, 3x3) a quarter of them. Each 6x6 patch of the input becomes 36
// values per channel, each of those takes part in the matrix product of one plane, and the 36 results become 4x4
// outputs.
#pragma once

#include <array>

#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {

inline constexpr Index planeGap = 16;  ///< keeps the planes from all falling into the same sets of the cache

/// How a convolution's maps are cut into patches. With a dilation of d, a patch's cells lie d pixels apart.
class Patches {
public:
    /// A data gradient is the convolution that leads from dy to dx, with the filters turned round.
    Patches(const Step& step, std::size_t form);

    /// Whether the step is a convolution, or a gradient of one, that the form fits.
    static bool suit(const Step& step, std::size_t form);

    Index count() const { return g_.images * down_ * across_; }
    Index planes() const { return form_.planes(); }
    Index taps() const { return form_.allTaps(); }
    Index sourceChannels() const { return g_.channels; }
    Index targetChannels() const { return g_.filters; }
    const PatchLoops& loops() const { return *loops_; }

    /// Of a patch's outputs, such as "4x4".
    std::string describe() const;

    /// The pixels under a patch's cells. Those outside the map are `zeros`.
    std::array<const float*, mostPlanes> sourceCells(Index patch, const float* source, const float* zeros) const;

    /// Where a patch's outputs start; negative outside the map.
    std::array<Index, mostPlanes> targetOffsets(Index patch) const;
    std::array<const float*, mostPlanes> targetCells(Index patch, const float* target, const float* zeros) const;

private:
    /// Calls visit(cell, pixel) for a patch's inputs or outputs. A pixel outside the map is negative.
    template <class Visit>
    void forEachPixel(Index patch, bool ofSource, Visit visit) const;

    Geometry g_;
    PatchForm form_;
    const PatchLoops* loops_;
    Index height_;  // of a patch's outputs
    Index width_;
    Index down_;  // patches
    Index across_;
};

}  // namespace tensordyno::cpu
