// A document may come from anywhere, so it must hold all that the rest of the program takes for granted in a run.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <QDateTime>
#include <QRegularExpression>

#include <algorithm>
#include <cmath>
#include <set>

#include "db/exchange/consistency.h"
#include "db/exchange/document.h"
#include "db/exchange/import.h"
#include "engine/analysis/chosen_comparison.h"
#include "engine/analysis/methods.h"
#include "engine/core/json.h"
#include "engine/core/quantities.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

constexpr int deepestNesting = 32;

void require(bool holds, std::string_view fault) {
    if (!holds) throw UsageError(std::string(fault));
}

/// The parser's own callbacks would do, but with them a list takes time by the square of its length.
class DepthLimit : public nlohmann::detail::json_sax_acceptor<Json> {
public:
    // NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-*): the parser calls these by name
    bool start_object(std::size_t /*size*/) { return descend(1); }
    bool start_array(std::size_t /*size*/) { return descend(1); }
    bool end_object() { return descend(-1); }
    bool end_array() { return descend(-1); }
    // NOLINTEND(readability-identifier-naming,bugprone-derived-method-*)

private:
    bool descend(int levels) {
        depth_ += levels;
        require(depth_ <= deepestNesting, "it is nested too deeply to be a result document");
        return true;
    }

    int depth_ = 0;
};

bool isPositive(const std::optional<double>& value) { return value && std::isnormal(*value) && *value > 0; }

void checkTeam(const Job& job, const DeviceInfo& device) {
    const std::size_t members = job.team ? job.team->members.size() : 0;
    require(members == device.members.size() && members <= mostRanks && job.team.has_value() == (members > 0) &&
                job.team.has_value() == (job.device == teamId),
            "its team and that team's devices do not match");
    for (const Test& test : job.tests)
        require(test.together == job.team.has_value(), "its team and its tests do not match");
}

void checkRequest(const RunInfo& run) {
    const RunRequest& request = run.request;
    require(request.repeats >= 1 && request.repeats <= maxRepeats, "its number of repeats is out of range");
    require(!request.jobs.empty(), "it has no tests");
    std::set<std::string> devices;
    for (const DeviceInfo& device : run.devices) require(devices.insert(device.id).second, "it lists a device twice");
    for (const DeviceInfo& device : run.devices)
        require(!device.price || (isPositive(device.price) && device.price <= 1e12), "a price is out of range");

    std::set<std::pair<std::string, bool>> jobs;
    for (const Job& job : request.jobs) {
        require(job.kind == JobKind::run && !job.tests.empty(), "one of its jobs is no run of tests");
        require(devices.contains(job.device) && jobs.emplace(job.device, isBurnIn(job)).second,
                "its jobs and its devices do not match");
        checkTeam(job, deviceOf(run, job.device));
    }
    require(countTests(request) <= mostTestsInARun, "it has more than a million tests");
    for (const Scoring& scoring : run.scoring) {
        for (const ScoredTest& scored : scoring.tests)
            require(scoring.formula != ScoreFormula::aiBenchmark || isPositive(scored.referenceMs),
                    "its scoring lacks a reference time");
    }
}

void checkDetails(const Result& result) {
    constexpr double mostCounted = 0x1p62;
    double flops = 0;
    double bytes = 0;
    for (const StepTime& step : result.measurement.profile) {
        flops += static_cast<double>(step.flops);
        bytes += static_cast<double>(step.bytes);
        require(step.ms >= 0 && step.flops >= 0 && step.bytes >= 0 && flops + bytes < mostCounted,
                "a profile has a figure that is missing or out of range");
    }
    for (const TransferTime& transfer : result.measurement.transfers)
        require(transfer.bytes > 0 && isPositive(transfer.medianMs), "a transfer has no size or no time");
    for (const std::optional<double>& peak : {result.peakFlopsPerS, result.peakBytesPerS})
        require(!peak || isPositive(peak), "a peak is not above zero");
    for (const std::vector<double>* times : {&result.measurement.samplesMs, &result.measurement.deviceSamplesMs})
        require(std::ranges::all_of(*times, [](double ms) { return ms >= 0; }), "the times of its passes have gaps");
    require(result.measurement.sampleStride >= 1 && result.measurement.sampleStride <= std::int64_t{1} << 32,
            "its stride of samples is out of range");
}

void checkTeamFigures(const Result& result) {
    constexpr std::string_view fault = "a team's figure is missing or not above zero";
    for (const Result& member : result.members) {
        require(member.members.empty() && isPositive(member.measurement.throughput), fault);
        checkDetails(member);
    }
    for (const ScalingPoint& point : result.measurement.scaling)
        require(point.devices > 0 && isPositive(point.throughput), fault);
    for (const AllReduceTime& time : result.measurement.allReduces)
        require(time.bytes > 0 && isPositive(time.medianMs) && isPositive(time.algorithmGbPerS) &&
                    isPositive(time.busGbPerS),
                fault);
    for (const PairTime& pair : result.measurement.pairs)
        require(isPositive(pair.gbPerS) && isPositive(pair.latencyUs), fault);
    for (const StreamTime& time : result.measurement.streams)
        require(time.bytes > 0 && isPositive(time.peakGbitPerS) && isPositive(time.averageGbitPerS), fault);
}

void checkResult(const Result& result, const ScheduledTest& scheduled, const RunInfo& run) {
    require(result.test == scheduled.test.id && result.device == scheduled.device && result.repeat == scheduled.repeat,
            "its results are not those of its tests");
    require(result.measuredBy.has_value() == run.origin.has_value(),
            "it and its results disagree on who measured them");
    require(std::ranges::all_of(result.cpuLoss, [](double loss) { return std::isfinite(loss); }),
            "a yardstick of its losses has gaps");
    checkDetails(result);
    checkTeamFigures(result);
    if (result.status != Status::ok) {
        require(!result.measurement.throughput && !passMsOf(result), "a result that failed has a speed");
        return;
    }
    require(isPositive(result.measurement.throughput) && isPositive(passMsOf(result)) &&
                isPositive(result.measurement.meanMs),
            "a result that is 'ok' has no speed");
    const bool isScoredByFlops = std::ranges::count(run.scoring, ScoreFormula::computeRate, &Scoring::formula) > 0;
    require(!isScoredByFlops || result.flops > 0, "a scored result has no count of FLOPs");
}

void checkRun(const RunRecord& run) {
    static const QRegularExpression idForm(R"(\A[0-9a-f]{12}\z)");

    require(!run.info.origin || !run.info.origin->published, "it is a published reference, which is built in");
    require(QString::fromStdString(run.info.id).contains(idForm), "its id is not twelve hexadecimal digits");

    checkRequest(run.info);
    const std::vector<ScheduledTest> schedule = scheduleOf(run.info.request);
    require(run.results.size() <= schedule.size(), "it has more results than tests");
    for (std::size_t index = 0; index < run.results.size(); ++index)
        checkResult(run.results[index], schedule[index], run.info);
}

/// Tools that rewrite JSON give times in the local zone.
std::string inUtc(const std::string& text) {
    const QDateTime time = QDateTime::fromString(QString::fromStdString(text), Qt::ISODate);
    require(time.isValid() && time.timeSpec() != Qt::LocalTime,
            "its start is not a time with a zone, such as 2026-01-31T12:00:00Z");
    return time.toUTC().toString(Qt::ISODate).toStdString();
}

RunRecord runOf(const Json& document) {
    require(
        document.is_object() && document.contains("format") && document.contains("run") && document.contains("results"),
        "it is JSON, but no result document of Tensordyno");
    require(document.at("format").get<int>() <= documentFormat, "a newer Tensordyno wrote it; update this one");
    RunRecord run{.info = fromJson<RunInfo>(document.at("run"))};
    for (const Json& result : document.at("results").get_ref<const Json::array_t&>())
        run.results.push_back(fromJson<Result>(result));
    for (const Json& saved : document.value("comparisons", Json::array())) {
        const ComparisonChoices& choices = run.comparisons.emplace_back(fromJson<ComparisonChoices>(saved));
        require(!choices.name.empty() && std::ssize(choices.logo) <= 2 * mostLogoBytes,
                "a saved comparison has no name, or too large a logo");
        if (!choices.across.empty()) parseAcross(choices.across);
    }
    if (run.info.state == RunState::running) run.info.state = RunState::interrupted;  // no more will arrive here
    checkRun(run);
    requireConsistent(run);
    run.info.started = inUtc(run.info.started);
    return run;
}

}  // namespace

std::vector<RunRecord> parseDocuments(const QString& text) {
    try {
        const std::string bytes = text.toStdString();
        DepthLimit limit;
        Json::sax_parse(bytes, &limit);
        const Json json = Json::parse(bytes);
        if (!json.is_array()) return {runOf(json)};
        std::vector<RunRecord> runs;
        std::ranges::transform(json, std::back_inserter(runs), runOf);
        return runs;
    } catch (const Json::exception& error) {
        throw UsageError(fmt::format("its JSON is damaged ({})", error.what()));
    }
}

}  // namespace tensordyno
