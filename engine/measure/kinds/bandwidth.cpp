#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/qualifiers.h"
#include "engine/graph/operators.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/stateless.h"
#include "engine/runtime/fit.h"

namespace tensordyno {
namespace {

void measureBandwidth(const Context& context, const Test& test, Result& result) {
    constexpr Index beyondAnyCache = 512 << 20;
    constexpr Index channels = 1024;
    const Index rowBytes = channels * bytesOf(DataType::float32);
    constexpr Index copiesWhileChecking = 8;
    const Index rows = std::max<Index>(std::min({beyondAnyCache, availableBytes(context) / copiesWhileChecking,
                                                 context.device.limits().largestBufferBytes}) /
                                           rowBytes,
                                       1);
    if (rows * rowBytes < beyondAnyCache)
        result.notes.push_back(
            fmt::format("{} it read only {}, which a cache may hold.", littleMemoryLead, formatBytes(rows * rowBytes)));
    Graph graph;
    graph.scope.layer = "scaling";
    const Value y = source(graph, Op::input, "x", {rows, channels}, {.deviation = 1}) * 1.5;
    graph.outputs.push_back({Role::prediction, "y", y.id});
    measureGraph(context, graph, 2 * static_cast<double>(rows * rowBytes) / bytesPerGb, Repeats::asNeeded, test.rule,
                 result);
}

}  // namespace

TestKind bandwidthKind() {
    return {.claims = namesMicrobenchmark<microbenchmark::Bandwidth>, .measure = measureBandwidth};
}

}  // namespace tensordyno
