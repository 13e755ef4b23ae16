// A user's model may have poles, jumps, cancellations and overflows, where a sound device is far from float64. This
// tells those from a device's faults. It is asked only once a check has failed.
#pragma once

#include "engine/compile/program.h"
#include "engine/graph/bounds.h"

namespace tensordyno {

using SegmentValues = std::array<double, longestSegment>;

/// Of one step on one set of inputs, which must outlive it. Its doubts continue "the layer ...".
class Conditioning {
public:
    /// `tolerance` is the step's. A main operator that computes on integers gets none.
    Conditioning(const Graph& graph, const Step& step, const KnownValues& inputs, double tolerance);

    /// How far from the exact values the step's rounding alone may put an output's.
    SegmentValues reachOf(const Operand& output, const Segment& segment, const Exact& exact);

    /// Why the values that reachOf has seen prove nothing about the device, if so.
    std::optional<std::string> doubt() const;

    /// If the step itself may give the NaNs and infinities that this segment of its output holds.
    std::optional<std::string> explainNotFinite(const Operand& output, const HostTensor& found, const Segment& segment);

private:
    BoundsEvaluator evaluator_;
    bool maySumOverflow_;

    Index values_ = 0;
    Index unboundedValues_ = 0;
    bool isUndefined_ = false;
};

inline constexpr auto largeIntegersDoubt = "computes integers too large for the 32 bits that devices hold them in";

}  // namespace tensordyno
