// What each operator means, in float64 and plain loops. Every backend is checked against this.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "engine/graph/graph.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

using KnownValues = std::map<NodeId, HostTensor>;

/// A segment's values. Each magnitude is what the value would be had no sum on the way to it cancelled; rounding errors
/// grow with that, and not with the value.
struct Exact {
    std::array<double, longestSegment> values;
    std::array<double, longestSegment> magnitudes;
};

/// Computes segments of a lowered graph's nodes, going back as far as the known values. The inputs of a contraction, a
/// window, a copy or a view must themselves be known. One instance serves one thread.
class Evaluator {
public:
    Evaluator(const Graph& graph, const KnownValues& known) : graph_(graph), known_(known) {}

    void evaluate(NodeId id, const Segment& segment, Exact& result);
    std::vector<double> evaluateRow(NodeId id, Index row);

private:
    void evaluatePointwise(const Node& node, const Segment& segment, Exact& result);
    void evaluateOperand(const Node& node, std::size_t slot, const Segment& segment, Exact& result);
    void evaluateReduction(const Node& node, const Segment& segment, Exact& result);
    Exact sumRows(NodeId id, const Segment& first, Index rows);
    void evaluateRowOperator(const Node& node, const Segment& segment, Exact& result);

    const Graph& graph_;
    const KnownValues& known_;
    std::map<NodeId, std::pair<Segment, Exact>> lastReductions_;
};

}  // namespace tensordyno
