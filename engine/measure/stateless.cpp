#include "engine/measure/stateless.h"

#include <algorithm>
#include <cmath>

#include "engine/measure/profiler.h"
#include "engine/measure/sampling.h"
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

}  // namespace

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

void measureGraph(const Context& context, const Graph& graph, double itemsPerPass, Repeats repeats,
                  const PassRule& rule, Result& result) {
    const Stopwatch watch;
    const Prepared prepared = prepareGraph(context, graph, result);
    result.prepareS = watch.seconds();
    measurePrepared(context, prepared, itemsPerPass, repeats, rule, result);
}

}  // namespace tensordyno
