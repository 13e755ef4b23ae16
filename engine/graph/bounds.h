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

using Intervals = std::array<Interval, longestSegment>;

/// The most outputs along a side of a patch that any backend's Winograd convolution may have.
inline constexpr Index widestPatch = 6;

/// How far off a contraction or a window may be.
struct MainOpError {
    double relative = 0;
    double absolute = 0;
    double ofTerms = 0;  ///< as a share of the root of its terms' squares, which is its size if they do not cancel

    /// Times the largest norm of any pixel that may share a patch of Winograd's with the output.
    double ofNeighbours = 0;
};

/// Like an Evaluator, for which the same values must be known.
class BoundsEvaluator {
public:
    BoundsEvaluator(const Graph& graph, const KnownValues& known, MainOpError mainOpError)
        : graph_(graph), known_(known), mainOpError_(mainOpError) {}

    Intervals evaluate(NodeId id, const Segment& segment);

    // The largest size of any whole number that it has met: of those held in float32, and of those in int32.
    double largestInFloats() const { return largestInFloats_; }
    double largestInt32() const { return largestInt32_; }

private:
    Intervals evaluateLeaf(NodeId id, const Segment& segment);
    Intervals boundRowOperator(const Node& node, const Segment& segment, const Exact& exact) const;
    void noteIntegers(const Intervals& values, Index count, bool areInt32);
    Exact sumSquaredTerms(NodeId id, const Segment& segment);
    Intervals evaluatePointwise(const Node& node, const Segment& segment);
    Intervals evaluateOperand(const Node& node, std::size_t slot, const Segment& segment);
    Intervals sumRows(const Node& node, const Segment& segment);
    Interval reduceChannels(const Node& node, Index row);

    const Graph& graph_;
    const KnownValues& known_;
    MainOpError mainOpError_;
    std::map<std::pair<NodeId, Segment>, Intervals> reductions_;
    KnownValues squares_;
    double largestInFloats_ = 0;
    double largestInt32_ = 0;
};

}  // namespace tensordyno
