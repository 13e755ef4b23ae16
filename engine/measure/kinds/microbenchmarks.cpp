#include "engine/measure/kinds/microbenchmarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/core/run.h"
#include "engine/graph/operators.h"
#include "engine/measure/kinds/peak.h"
#include "engine/measure/prepare.h"
#include "engine/measure/profiler.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/checked_pass.h"

namespace tensordyno {
namespace {

Index copiesFor(const Prepared& prepared) {
    constexpr double wantedSeconds = 2e-3;
    constexpr Index mostLaunches = 512;
    const Index most = std::max<Index>(mostLaunches / std::ssize(prepared.executable->launches()), 1);
    const double seconds = std::max(timePass(*prepared.pass), wantedSeconds / static_cast<double>(most));
    return std::clamp<Index>(std::llround(wantedSeconds / seconds), 1, most);
}

void measurePrepared(const Context& context, const Prepared& prepared, double itemsPerPass, Repeats repeats,
                     const PassRule& rule, Result& result) {
    Executable& executable = *prepared.executable;
    const Index copies = repeats == Repeats::asNeeded ? copiesFor(prepared) : 1;
    std::vector<Launch> launches;
    for (Index copy = 0; copy < copies; ++copy) {
        const auto first = launches.insert(launches.end(), executable.launches().begin(), executable.launches().end());
        first->afterBarrier = copy > 0;
    }
    const std::unique_ptr<Pass> pass = context.device.record(launches);
    executable.restoreStartingState();
    const TimedLoop loop = timedLoopOf(*pass, copies, itemsPerPass, executable.expectedSeconds(), result);
    takeSamples(context, loop, rule, result);
    requireHealthyResults(executable, "after the timed passes");
    requireSameResults(executable, prepared.results, "after the timed passes");
    if (context.profiles) addProfile(context, executable, *prepared.pass, result);
    deriveFigures(loop, result);
}

void measureLayer(const Context& context, const Test& test, Result& result) {
    const Prepared prepared = prepareTest(context, test, result);
    measurePrepared(context, prepared, static_cast<double>(*result.flops) / flopsPerTflop, Repeats::asNeeded, test.rule,
                    result);
}

/// The largest square that the device could multiply in a fraction of a second, and that fits.
void measureLargeProduct(const Context& context, Test test, Result& result) {
    constexpr double longestSeconds = 0.25;
    constexpr Index smallestSide = 128;
    constexpr Index bytesPerElement = 32;  // of its three matrices, and the checks' copies
    requirePrecision(context.device.info(), test.precision);
    const double rate = peakFlopsPerSecond(context, Precision::fp32).value_or(0);
    Index side = 8192;
    while (side > smallestSide &&
           (2 * std::pow(side, 3) > longestSeconds * rate || side * side * bytesPerElement > availableBytes(context)))
        side /= 2;
    test.model = infoOf(microbenchmark::Product{side, side, side, context.device.info().kind != DeviceKind::cpu}).name;
    measureLayer(context, test, result);
    result.notes.push_back(fmt::format("The large product was {}.", test.model));
}

void measureLatency(const Context& context, const PassRule& rule, Result& result) {
    Graph graph;
    graph.scope.layer = "launch";
    graph.outputs.push_back(
        {Role::prediction, "y", (source(graph, Op::input, "x", {1, 4}, {.deviation = 1}) * 1.5).id});
    measureGraph(context, graph, 1, Repeats::never, rule, result);
}

}  // namespace

void measureGraph(const Context& context, const Graph& graph, double itemsPerPass, Repeats repeats,
                  const PassRule& rule, Result& result) {
    const Stopwatch watch;
    const Prepared prepared = prepareGraph(context, graph, result);
    result.prepareS = watch.seconds();
    measurePrepared(context, prepared, itemsPerPass, repeats, rule, result);
}

void measureMicrobenchmark(const Context& context, const Test& test, Result& result) {
    const Microbenchmark work = parseMicrobenchmark(test.model);
    result.unit = unitOf({}, test.model, test.precision);
    context.report(Phase::planning, 0);
    if (hasShape(work)) {
        measureLayer(context, test, result);
    } else if (const auto* arithmetic = std::get_if<microbenchmark::Arithmetic>(&work)) {
        measureArithmetic(context, arithmetic->units, test, result);
    } else if (const auto* transfer = std::get_if<microbenchmark::Transfer>(&work)) {
        measureTransfers(context, *transfer, test.rule, result);
    } else if (isOneOf<microbenchmark::LargeProduct>(work)) {
        measureLargeProduct(context, test, result);
    } else if (isOneOf<microbenchmark::Bandwidth>(work)) {
        measureBandwidth(context, test.rule, result);
    } else if (isOneOf<microbenchmark::Latency>(work)) {
        measureLatency(context, test.rule, result);
    } else {
        burnIn(context, test, result);
    }
}

}  // namespace tensordyno
