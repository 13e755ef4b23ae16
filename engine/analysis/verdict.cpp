#include "engine/analysis/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/analysis/acceptance.h"
#include "engine/analysis/burn_in.h"
#include "engine/analysis/checkup/checkup.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/recorded_curve.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

/// Running out of memory says nothing about a device's arithmetic.
bool showsIllness(const Result& result) { return wentWrong(result.status) && result.status != Status::outOfMemory; }

std::string describeFailure(const RunInfo& run, const Result& result) {
    const std::string model = modelOf(run, result.work.model).title;
    if (!result.failedStep) return fmt::format("{} ended as {}.", model, nameOf(result.status));
    return fmt::format("{} went wrong in step {}{}.", model, *result.failedStep,
                       result.failedLayer ? ", at layer " + *result.failedLayer : "");
}

DeviceVerdict judgeHealth(const RunRecord& run, const std::string& device, Precision precision) {
    std::vector<std::string> failures;
    std::vector<std::string> missing;
    for (const Test& test : findSuite(healthSuite).tests) missing.push_back(test.id);
    for (const Result& result : run.results) {
        if (result.work.method != Method::learning || result.device != device || result.work.precision != precision)
            continue;
        if (result.status == Status::ok) std::erase(missing, result.test);
        if (!showsIllness(result)) continue;
        const std::string failure = describeFailure(run.info, result);
        if (std::ranges::count(failures, failure) == 0) failures.push_back(failure);
    }
    if (!failures.empty()) return {device, precision, false, fmt::to_string(fmt::join(failures, " "))};
    if (!missing.empty())
        return {device, precision, std::nullopt, fmt::format("It lacks {}.", fmt::join(missing, ", "))};
    return {device, precision, true, "It learns as the CPU backend does."};
}

/// One that lacks every precision that it was given has no verdict of its own.
bool coversEveryDevice(const RunRecord& run, const std::vector<DeviceVerdict>& verdicts) {
    return std::ranges::all_of(run.results, [&](const Result& result) {
        const bool isJudged = result.work.model == burnInName || result.work.method == Method::learning;
        return !isJudged || std::ranges::count(verdicts, result.device, &DeviceVerdict::device) > 0;
    });
}

}  // namespace

std::vector<DeviceVerdict> verdictsOf(const RunRecord& run) {
    std::vector<DeviceVerdict> verdicts;
    if (isCheckup(run.info)) return verdicts;  // its load is judged with the rest, and by wider limits
    for (const Result& result : run.results) {
        const bool isBurnIn = result.work.model == burnInName;
        if ((!isBurnIn && result.work.method != Method::learning) || result.status == Status::unsupported) continue;
        const std::string_view suite = isBurnIn ? burnInName : healthSuite;
        const auto covers = [&](const DeviceVerdict& verdict) {
            return verdict.device == result.device && verdict.precision == result.work.precision &&
                   verdict.suite == suite;
        };
        if (std::ranges::any_of(verdicts, covers)) continue;
        verdicts.push_back((isBurnIn ? judgeBurnIn : judgeHealth)(run, result.device, result.work.precision));
        verdicts.back().suite = suite;
    }
    if (run.info.request.deviceCount) verdicts.push_back(judgeAcceptance(run, verdicts));
    for (DeviceVerdict& verdict : verdicts) verdict.isImported = run.info.imported;

    return verdicts;
}

std::optional<bool> overallVerdict(const RunRecord& run) {
    const std::vector<DeviceVerdict> verdicts = verdictsOf(run);
    const auto count = [&](bool passes) {
        return std::ranges::count(verdicts, std::optional(passes), &DeviceVerdict::passes);
    };
    if (count(false) > 0) return false;
    if (verdicts.empty() || count(true) < std::ssize(verdicts) || run.info.state != RunState::finished ||
        !coversEveryDevice(run, verdicts))
        return std::nullopt;
    return true;
}

std::string_view verdictWord(bool passes) { return passes ? "pass" : "fail"; }

std::string verdictText(const DeviceVerdict& verdict) {
    return fmt::format("{}: {}{}. {}", verdict.suite == acceptanceSuite ? acceptanceSuite : nameOf(verdict.precision),
                       verdict.passes ? verdictWord(*verdict.passes) : "no verdict",
                       verdict.isImported ? " (imported)" : "", verdict.reason);
}

bool isAllAboutHealth(const RunRecord& run) {
    return !run.results.empty() && std::ranges::all_of(run.results, [](const Result& result) {
        return result.work.method == Method::learning;
    });
}

bool succeeded(const RunRecord& run) {
    if (std::ranges::count(checkupsOf(run), Condition::faulty, &Checkup::condition) > 0) return false;
    return run.info.state == RunState::finished && std::ranges::count(run.results, Status::ok, &Result::status) > 0 &&
           std::ranges::none_of(run.results, isFailure, &Result::status) && overallVerdict(run).value_or(true);
}

}  // namespace tensordyno
