// Interval arithmetic over a step's formula: where a sound device's values may lie, given that it rounds. Beside a
// pole, on a jump or after a cancellation, that is far from the float64 value.
#pragma once

#include <cmath>

#include "engine/graph/reference.h"

namespace tensordyno {

/// It is infinite if the value may overflow, or be no number.
struct Interval {
    double low = 0;
    double high = 0;

    bool isFinite() const { return std::isfinite(low) && std::isfinite(high); }
    double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
};

using Intervals = std::array<Interval, longestRun>;

/// How far off a contraction or a window may be.
struct HeadError {
    double relative = 0;
    double absolute = 0;
    double ofTerms = 0;  ///< as a share of the root of its terms' squares, which is its size if they do not cancel
};

/// Like a Sampler, for which the same values must be known.
class BoundsSampler {
public:
    BoundsSampler(const Graph& graph, const KnownValues& known, HeadError headError)
        : graph_(graph), known_(known), headError_(headError) {}

    Intervals evaluate(NodeId id, const Run& run);

    /// The largest size of any integer that it has met.
    double largestInteger() const { return largestInteger_; }

private:
    Intervals evaluateLeaf(NodeId id, const Run& run);
    Exact sumSquaredTerms(NodeId id, const Run& run);
    Intervals evaluatePointwise(const Node& node, const Run& run);
    Intervals evaluateOperand(const Node& node, std::size_t slot, const Run& run);
    Intervals sumRows(const Node& node, const Run& run);
    Interval reduceChannels(const Node& node, Index row);

    const Graph& graph_;
    const KnownValues& known_;
    HeadError headError_;
    std::map<std::pair<NodeId, Run>, Intervals> reductions_;
    KnownValues squares_;
    double largestInteger_ = 0;
};

}  // namespace tensordyno
