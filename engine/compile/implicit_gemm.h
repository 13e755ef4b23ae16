#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace tensordyno {

/// One axis of an ImplicitGemm. For row i and tap j, the source lies at sourceStart + i * sourceStep + j * tapStep, and
/// counts as zero outside [0, sourceSize).
struct ImplicitGemmAxis {
    Index rows = 0;
    Index taps = 0;
    Index sourceSize = 0;
    Index sourceStart = 0;
    Index sourceStep = 1;
    Index tapStep = 1;
    Index targetSize = 0;
    Index first = 0;  ///< row i is written at first + i * step
    Index step = 1;
    Index firstTap = 0;  ///< tap j is the filter's firstTap + j * step
};

/// A convolution or its data gradient as a matrix product whose rows are pixels and whose depth is taps x channels.
struct ImplicitGemm {
    Index images = 0;
    ImplicitGemmAxis y;
    ImplicitGemmAxis x;
    Index sourceChannels = 0;  ///< of one group, as are the target's
    Index targetChannels = 0;
    Index groups = 1;

    Index rows() const { return images * y.rows * x.rows; }
    Index taps() const { return y.taps * x.taps; }
};

/// A forward convolution is one implicit GEMM. A strided one's data gradient is an implicit GEMM for each phase of the
/// stride, with only the taps that reach that phase, so that no time goes into multiplying zeros. Some phases may have
/// no taps at all.
std::vector<ImplicitGemm> implicitGemmsOf(Op op, const Geometry& geometry);

}  // namespace tensordyno
