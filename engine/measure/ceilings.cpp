#include "engine/measure/ceilings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/methods.h"
#include "engine/analysis/metrics.h"
#include "engine/measure/arithmetic_loop.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/runtime/trial.h"
#include "engine/tune/attempts.h"
#include "engine/tune/tuning_cache.h"

namespace tensordyno {
namespace {

double brieflyTimed(const ArithmeticLoop& loop) {
    constexpr std::size_t timings = 5;
    std::vector<double> seconds(timings);
    for (double& each : seconds) each = timePass(loop.pass());
    loop.check();
    return static_cast<double>(loop.operations()) / std::ranges::min(seconds);
}

/// It only adds to a test's result, so it must not cost that.
double attemptLoop(const Context& context, Units units, Precision precision, const PeakLoop& loop) {
    const std::string kernel = fmt::format("the loop of {} in {}", loop.instruction, nameOf(precision));
    if (context.cache.sitsOut(kernel)) throw TestFailure(Status::unsupported, describeFatal(kernel) + ".");
    double speed = 0;
    attempt(context, kernel, {Phase::measuring, 1, loopCompilingSeconds},
            [&] { speed = brieflyTimed(ArithmeticLoop(context, units, precision, loop)); });
    return speed;
}

double peakBytesPerSecond(Context context) {
    constexpr std::int64_t timings = 5;
    context.warmUpS = 0;
    context.sensors = nullptr;
    context.profiles = false;
    context.listener = [listener = context.listener](const Event& event) {
        if (const auto* progress = std::get_if<Progress>(&event))
            listener(Progress{Phase::measuring, 1, progress->patienceS});
    };
    Result own;
    bandwidthKind().measure(context, {.rule = {.iterations = timings}}, own);
    return *own.measurement.throughput * bytesPerGb;
}

}  // namespace

std::optional<double> peakFlopsPerSecond(const Context& context, Precision precision) {
    const auto has = [&](Units units) { return context.device.peakLoop(units, precision).has_value(); };
    if (context.device.info().kind == DeviceKind::cpu && !has(Units::vector)) return std::nullopt;
    // Without matrix units, kernels compute in 32 bits whatever they store.
    std::set<std::pair<Units, Precision>> ways{{Units::matrix, precision}, {Units::vector, precision}};
    if (!has(Units::matrix)) ways.emplace(Units::vector, Precision::fp32);
    std::optional<double> best;
    for (const auto& [units, factors] : ways) {
        const std::optional<PeakLoop> found = context.device.peakLoop(units, factors);
        if (!found) continue;
        if (found->caveat) return std::nullopt;
        best = std::max(best.value_or(0), attemptLoop(context, units, factors, *found));
    }
    return best;
}

void addCeilings(const Context& context, Result& result) {
    if (result.flops <= 0) return;
    context.report(Phase::measuring, 1, loopCompilingSeconds);
    try {
        std::optional<double> peak = peakFlopsPerSecond(context, result.work.precision);
        if (peak && !canBePeak(*peak, result)) peak = peakFlopsPerSecond(context, result.work.precision);
        if (peak && canBePeak(*peak, result)) result.peakFlopsPerS = peak;
        if (!result.measurement.profile.empty() || result.measurement.values.contains(bytesPerPassName))
            result.peakBytesPerS = peakBytesPerSecond(context);
    } catch (const TestFailure& failure) {
        if (failure.status == Status::crashed) throw;
        result.notes.push_back(fmt::format("The device's peak could not be measured: {}", failure.what()));
    }
}

}  // namespace tensordyno
