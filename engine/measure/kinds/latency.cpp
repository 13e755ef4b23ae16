#include "engine/graph/operators.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/stateless.h"

namespace tensordyno {
namespace {

void measureLatency(const Context& context, const Test& test, Result& result) {
    Graph graph;
    graph.scope.layer = "launch";
    graph.outputs.push_back(
        {Role::prediction, "y", (source(graph, Op::input, "x", {1, 4}, {.deviation = 1}) * 1.5).id});
    measureGraph(context, graph, 1, Repeats::never, test.rule, result);
}

}  // namespace

TestKind latencyKind() { return {.claims = namesMicrobenchmark<microbenchmark::Latency>, .measure = measureLatency}; }

}  // namespace tensordyno
