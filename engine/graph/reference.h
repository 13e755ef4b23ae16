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

/// Computes segments of a lowered graph's nodes, going back as far as the known values. A convolution's, window's or
/// copy's inputs must themselves be known, and so must those of a product whose first factor is transposed. One
/// instance serves one thread.
class Evaluator {
public:
    Evaluator(const Graph& graph, const KnownValues& known) : graph_(graph), known_(known) {}

    void evaluate(NodeId id, const Segment& segment, Exact& result);

private:
    void evaluatePointwise(const Node& node, const Segment& segment, Exact& result);
    void evaluateOperand(const Node& node, std::size_t slot, const Segment& segment, Exact& result);
    void evaluateReduction(const Node& node, const Segment& segment, Exact& result);
    Exact sumRows(NodeId id, const Segment& first, Index rows);
    void evaluateView(const Node& node, const Segment& segment, Exact& result);
    void evaluateProduct(NodeId id, const Segment& segment, Exact& result);
    std::vector<double> evaluateRow(NodeId id, Index row);

    const Graph& graph_;
    const KnownValues& known_;
    std::map<NodeId, std::pair<Segment, Exact>> lastReductions_;
    std::map<std::pair<NodeId, Segment>, Exact> products_;  // a softmax reads each of its scores three times
};

/// One node's whole value, computed from the sources' starting values. For nodes near the sources, such as weights.
HostTensor startingValue(const Graph& graph, NodeId id, const Layout& layout);

/// Runs one pass of a lowered graph. Sources that are not `given` take their starting values. Returns the values of
/// the outputs and updates. `onProgress` hears the fraction done.
KnownValues evaluateGraph(const Graph& graph, KnownValues given = {},
                          const std::function<void(double)>& onProgress = {});

/// The most memory that evaluateGraph holds at once.
Index evaluationBytes(const Graph& graph);

}  // namespace tensordyno
