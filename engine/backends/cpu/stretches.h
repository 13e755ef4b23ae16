#pragma once

#include "engine/backends/cpu/kernels.h"
#include "engine/compile/implicit_gemm.h"

namespace tensordyno::cpu {

inline constexpr Index mostStretchDepth = chunkFloats / mostTileColumns;  ///< so that a chunk holds at least one panel
inline constexpr Index mostStretchSegments = 16;

/// A part of a product's depth: some whole segments, or a part of one.
struct Stretch {
    Index firstSegment = 0;
    Index segments = 0;
    Index start = 0;  ///< within each segment
    Index segmentDepth = 0;

    Index depth() const { return segments * segmentDepth; }
};

/// How an implicit GEMM's depth is cut up, and where each part's filters are. A segment is what lies side by side in
/// the source: one tap's channels or, where those are few, a whole line of taps.
class Stretches {
public:
    Stretches(const Step& step, const ImplicitGemm& gemm);

    /// The same product, with its taps in the order in which they lie in the source.
    const ImplicitGemm& gemm() const { return gemm_; }
    Index tapsPerSegment() const { return tapsPerSegment_; }
    const std::vector<Stretch>& all() const { return all_; }

    /// These are of one group. Packed filters are [stretch][panel][depth][width].
    Index filterFloats() const { return window_.taps() * gemm_.sourceChannels * gemm_.targetChannels; }
    Index packedFloats() const;
    Index packedOffset(const Stretch& stretch, Index column) const;
    void pack(const float* filters, const Stretch& stretch, Index column, float* panel) const;

    /// What packing those columns reads, or as much of it as is one area.
    Area firstArea(const float* filters, const Stretch& stretch, Share columns) const;

private:
    Index firstPlaceOf(const Stretch& stretch) const;
    Area areaOfTap(const float* filters, const Stretch& stretch, Index tap, Share columns) const;

    ImplicitGemm gemm_;
    Window window_;
    bool isBackward_;
    Index tapsPerSegment_ = 1;
    std::vector<Stretch> all_;
};

}  // namespace tensordyno::cpu
