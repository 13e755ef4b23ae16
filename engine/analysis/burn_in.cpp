#include "engine/analysis/burn_in.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/analysis/statistics.h"
#include "engine/analysis/text/wording.h"

namespace tensordyno {
namespace {

constexpr double toleratedLoss = 0.05;
constexpr std::size_t samplesForQuarters = 12;

/// By the device's own clock if it has one, since the runners of all devices compete for the host.
std::span<const double> timesOf(const Result& result) {
    return result.measurement.deviceSamplesMs.empty() ? result.measurement.samplesMs
                                                      : result.measurement.deviceSamplesMs;
}

/// 0 if it is not known.
double rateOf(const Result& result) {
    const bool isTimed = result.status == Status::ok && !timesOf(result).empty() && median(timesOf(result)) > 0;
    return isTimed ? static_cast<double>(result.flops.value_or(0)) / median(timesOf(result)) : 0;
}

bool areSiblings(const RunInfo& run, const Result& first, const Result& second) {
    const DeviceInfo a = deviceOf(run, first.device);
    const DeviceInfo b = deviceOf(run, second.device);
    return first.work.model == second.work.model && first.work.precision == second.work.precision &&
           first.repeat == second.repeat && a.name == b.name && a.api == b.api;
}

std::string lagBehindSiblings(const RunRecord& run, const Result& result) {
    const Result* fastest = &result;
    for (const Result& other : run.results) {
        if (areSiblings(run.info, result, other) && rateOf(other) > rateOf(*fastest)) fastest = &other;
    }
    const double loss = rateOf(result) > 0 ? 1 - rateOf(result) / rateOf(*fastest) : 0;
    return loss > toleratedLoss ? fmt::format("It is {:.1f}% behind its sibling {}.", 100 * loss, fastest->device) : "";
}

/// Processors and the GPUs inside them are built to slow down after a burst, so only cards are held to this.
std::string lossOverTime(const RunInfo& run, const Result& result) {
    const std::span<const double> times = timesOf(result);
    if (deviceOf(run, result.device).kind != DeviceKind::discreteGpu || times.size() < samplesForQuarters) return "";
    const double loss = 1 - median(times.first(times.size() / 4)) / median(times.last(times.size() / 4));
    return loss > toleratedLoss ? fmt::format("It slowed down by {:.1f}% under the load.", 100 * loss) : "";
}

bool met(const Result& result, Throttle throttle) {
    return result.sensors && result.sensors->throttles && std::ranges::count(*result.sensors->throttles, throttle) > 0;
}

std::vector<std::string> faultsOf(const RunRecord& run, const Result& result) {
    std::vector<std::string> faults{lagBehindSiblings(run, result), lossOverTime(run.info, result)};
    if (result.status == Status::invalid) {
        faults.emplace_back("It gave wrong results.");
    } else if (wentWrong(result.status) && result.status != Status::outOfMemory) {
        faults.push_back(fmt::format("It ended as {}.", nameOf(result.status)));
    }
    if (const EccErrors errors = result.newEccErrors.value_or(EccErrors()); errors != EccErrors()) {
        faults.push_back(fmt::format("Its memory had new ECC errors: {} corrected, {} uncorrected.", errors.corrected,
                                     errors.uncorrected));
    }
    // A driver that holds its card at a temperature only regulates it, as it does at a power limit.
    if (met(result, Throttle::hardware))
        faults.emplace_back("Its board throttled it, against heat or for lack of power.");
    std::erase(faults, "");
    return faults;
}

std::string describeSuccess(const Result& result) {
    const bool knowsThrottles = result.sensors && result.sensors->throttles;
    return fmt::format(
        "All {} outputs were right, in {} of memory{}.{}{}", result.checkedOutputs.value_or(0),
        formatBytes(result.memoryBytes.value_or(0)),
        result.measurement.timedS ? fmt::format(" and {} s under load", formatFigure(*result.measurement.timedS)) : "",
        result.newEccErrors ? "" : " It reports no ECC counts.",
        !knowsThrottles                  ? " It does not say whether it is throttled."
        : met(result, Throttle::thermal) ? " Its driver lowered the clock to hold a temperature."
                                         : "");
}

}  // namespace

DeviceVerdict judgeBurnIn(const RunRecord& run, const std::string& device, Precision precision) {
    std::vector<std::string> faults;
    DeviceVerdict verdict{device, precision, true};
    std::int64_t rounds = 0;
    for (const Result& result : run.results) {
        if (result.work.model != burnInName || result.device != device || result.work.precision != precision) continue;
        for (const std::string& fault : faultsOf(run, result)) {
            if (std::ranges::count(faults, fault) == 0) faults.push_back(fault);
        }
        ++rounds;
        if (result.status != Status::ok) verdict.passes.reset();
        verdict.reason = verdict.passes ? describeSuccess(result) : "The load did not run to its end.";
    }
    if (verdict.passes && rounds < run.info.request.repeats)
        verdict = {device, precision, std::nullopt, "Not every round has run."};
    return faults.empty() ? verdict : DeviceVerdict{device, precision, false, fmt::to_string(fmt::join(faults, " "))};
}

}  // namespace tensordyno
