#include "db/exchange/consistency.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/methods.h"
#include "engine/analysis/statistics.h"
#include "engine/core/microbenchmark.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr double msPerSecond = 1000;

void require(bool holds, const Result& result, std::string_view fault) {
    if (!holds) throw UsageError(fmt::format("its result of {} on {} {}", result.test, result.device, fault));
}

/// Tools that rewrite JSON keep fewer digits.
bool agree(const std::optional<double>& stated, const std::optional<double>& derived) {
    constexpr double slack = 1e-6;
    return stated && derived ? std::abs(*stated - *derived) <= slack * std::abs(*derived) : !stated;
}

const Suite* suiteNamed(std::string_view name) {
    const auto found = std::ranges::find(allSuites(), name, &Suite::name);
    return found == allSuites().end() ? nullptr : &*found;
}

void checkScoring(const Scoring& scoring) {
    const Suite* suite = suiteNamed(scoring.suite);
    if (suite == nullptr || !suite->scoring || scoring.version > suite->scoring->version)
        throw UsageError(fmt::format("it is scored by version {} of '{}', which this Tensordyno does not know",
                                     scoring.version, scoring.suite));
    if (scoring != *suite->scoring)
        throw UsageError(
            fmt::format("its scoring is not that of the suite {}: a test or a reference time differs", suite->name));
}

void checkWork(const Result& result, const Test& test, const RunInfo& run) {
    Work expected = workOf(test);
    if (test.batch == largestBatch) expected.batch = result.work.batch;
    if (!test.size) expected.size = result.work.size;
    require(result.work == expected && result.unit == unitOf(run, test.model, test.precision), result,
            "is of other work than its test");
    const Suite* suite = suiteNamed(test.id.substr(0, test.id.find('/')));
    if (suite == nullptr) return;
    const auto original = std::ranges::find(suite->tests, test.id, &Test::id);
    if (original == suite->tests.end()) return;
    require(test.model == original->model && test.mode == original->mode, result,
            "is of another model than the suite's");
    const auto gflop = suite->gflops.find(test.id);
    if (gflop == suite->gflops.end() || result.status != Status::ok) return;
    if (test.together || test.batch != original->batch || test.size != original->size ||
        test.variant != original->variant)
        return;
    constexpr double slack = 0.02;  // version 0.1.0 also counted a recurrent layer's products of constants
    require(std::abs(static_cast<double>(result.flops.value_or(0)) / 1e9 / gflop->second - 1) <= slack, result,
            "counts other FLOPs than the suite's test has");
}

/// What its unit counts in one pass. Absent for the memory's bandwidth, whose size is not stored.
std::optional<double> itemsPerPassOf(const Result& result, const RunInfo& run) {
    const auto inGb = [](std::int64_t bytes) { return static_cast<double>(bytes) / bytesPerGb; };
    const std::optional<Microbenchmark> work = microbenchmarkNamed(result.work.model);
    if (result.work.language)
        return static_cast<double>(result.work.batch) * static_cast<double>(result.work.language.tokens());
    if (!work) {
        const ModelInfo model = modelOf(run, result.work.model);
        const bool countsTokens = model.countsTokens && result.work.size;
        return static_cast<double>(result.work.batch) *
               static_cast<double>(countsTokens ? result.work.size->length() : model.newTokens.value_or(1));
    }
    if (isOneOf<microbenchmark::Bandwidth>(work)) return std::nullopt;
    if (isOneOf<microbenchmark::Latency>(work)) return 1;
    if (!result.measurement.transfers.empty()) return inGb(result.measurement.transfers.back().bytes);
    if (!result.measurement.pairs.empty()) return inGb(result.measurement.pairs.front().bytes);
    if (!result.measurement.streams.empty()) return 8 * inGb(result.measurement.streams.back().bytes);
    if (!result.measurement.allReduces.empty())
        return result.measurement.allReduces.back().busGbPerS * result.measurement.allReduces.back().medianMs /
               msPerSecond;
    return static_cast<double>(result.flops.value_or(0)) / flopsPerTflop;
}

void checkTimes(const Result& result) {
    const std::vector<double>& samples = result.measurement.samplesMs;
    require(!samples.empty(), result, "has no timed passes, and names no other software that measured it");
    require(result.measurement.medianMs && agree(result.measurement.medianMs, median(samples)), result,
            "has a median that contradicts its samples");
    // Of some of the passes, the mean can only be bounded.
    require(result.measurement.sampleStride > 1 ? result.measurement.meanMs >= std::ranges::min(samples)
                                                : agree(result.measurement.meanMs, mean(samples)),
            result, "has a mean that contradicts its samples");
    const bool isUneven = result.measurement.uncertainty > noisyUncertainty ||
                          ((result.work.method == Method::median || result.work.method == Method::withTransfers) &&
                           samples.size() > 2 && medianUncertainty(samples) > 1.01 * noisyUncertainty);
    require(result.measurement.noisy || result.work.method == Method::learning || !isUneven, result,
            "is not marked as noisy, though its times are");
    const bool isPeakInBytes = isEightBits(result.work.precision) && isMicrobenchmark(result.work.model);
    const double allowed = toleranceOf(isPeakInBytes ? Precision::fp32 : result.work.precision);
    require(result.worstError.value_or(0) <= allowed, result, "is 'ok' with an error that verification does not allow");
}

void checkSpeed(const Result& result, const RunInfo& run) {
    constexpr std::string_view fault = "has a speed that contradicts its times";
    const double items = result.measurement.throughput.value_or(0) * passMsOf(result).value_or(0) / msPerSecond;
    if (const std::optional<double> expected = itemsPerPassOf(result, run)) {
        require(agree(items, expected), result, fault);
    } else {
        require(items * bytesPerGb <= 1.001 * static_cast<double>(result.memoryBytes.value_or(0)), result, fault);
    }
    if (result.measurement.samplesMs.empty() || !result.measurement.burstThroughput) return;
    Result derived{.measurement = {.samplesMs = result.measurement.samplesMs}};
    summariseSamples(derived, items);
    require(agree(result.measurement.burstThroughput, derived.measurement.burstThroughput) &&
                agree(result.measurement.sustainedThroughput, derived.measurement.sustainedThroughput),
            result, fault);
}

void checkFigures(const Result& result, const RunInfo& run) {
    if (!run.origin) checkTimes(result);
    if (result.members.empty()) {
        checkSpeed(result, run);
        return;
    }
    double total = 0;
    for (const Result& member : result.members) {
        require(member.work == result.work, member, "is of other work than its team's");
        checkFigures(member, run);
        total += *member.measurement.throughput;
    }
    require(result.members.size() == deviceOf(run, result.device).members.size() &&
                agree(result.measurement.throughput, total),
            result, "has a speed that is not the sum of its members'");
}

}  // namespace

void requireConsistent(const RunRecord& run) {
    for (const Scoring& scoring : run.info.scoring) checkScoring(scoring);
    const std::vector<ScheduledTest> schedule = scheduleOf(run.info.request);
    for (std::size_t index = 0; index < run.results.size(); ++index) {
        const Result& result = run.results[index];
        checkWork(result, schedule[index].test, run.info);
        if (result.status == Status::ok) checkFigures(result, run.info);
    }
    for (const DeviceInfo& device : run.info.devices) {
        if (device.api == "cpu" && device.kind != DeviceKind::cpu)
            throw UsageError(fmt::format("its device {} is a processor, and claims to be none", device.id));
    }
}

bool isConsistent(const RunRecord& run) {
    try {
        requireConsistent(run);
        return true;
    } catch (const UsageError&) {
        return false;
    }
}

}  // namespace tensordyno
