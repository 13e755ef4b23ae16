#include "engine/results/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "engine/results/identity.h"
#include "engine/results/methods.h"
#include "engine/results/statistics.h"
#include "engine/results/suite.h"
#include "engine/results/wording.h"

namespace tensordyno {
namespace {

auto workOf(const Result& result) {
    const ImageSize size = result.size.value_or(ImageSize());
    return std::tuple(result.model, result.mode, result.batch, size.height, size.width, result.precision,
                      result.optimizer, result.unit, result.variant, result.method);
}

/// Adds to a device's title what tells it from its namesakes.
std::string distinctTitle(const DeviceInfo& device, const RunInfo& run, std::span<const RunRecord> runs) {
    const auto isOtherOfItsModel = [&](const DeviceInfo& other) {
        return other.name == device.name && areDifferentGpus(other, device);
    };
    const bool needsPlace = std::ranges::any_of(
        runs, [&](const RunRecord& each) { return std::ranges::any_of(each.info.devices, isOtherOfItsModel); });
    const bool needsId = std::ranges::any_of(run.devices, [&](const DeviceInfo& other) {
        return other.id != device.id && deviceTitle(other) == deviceTitle(device) &&
               (!needsPlace || placeOf(other) == placeOf(device));
    });
    return deviceTitle(device) + (needsPlace ? " " + placeOf(device) : "") + (needsId ? " " + device.id : "");
}

Contender contenderOf(const RunRecord& record, const Job& job, std::span<const RunRecord> runs) {
    const RunInfo& run = record.info;
    Contender contender{.device = deviceOf(run, job.device), .engine = run.engine, .scores = scoresOf(record)};
    std::erase_if(contender.scores, [&](const Score& score) { return score.device != job.device; });
    if (!job.tests.empty()) contender.kernels = job.tests.front().kernels;
    contender.name = distinctTitle(contender.device, run, runs);
    if (runs.size() > 1) {
        const std::string runName = "run " + run.id.substr(0, shortIdLength);
        contender.name += " · " + (run.label.empty() ? runName : run.label + ", " + runName);
    }
    return contender;
}

ComparedCell cellOf(const std::vector<const Result*>& repeats) {
    std::vector<double> speeds;
    bool noisy = false;
    for (const Result* result : repeats) {
        if (result->status == Status::ok && result->throughput) speeds.push_back(*result->throughput);
        noisy = noisy || result->noisy;
    }
    if (speeds.empty()) return {.status = repeats.front()->status};
    const auto [lowest, highest] = std::ranges::minmax(speeds);
    return {.speed = SpeedRange{.median = median(speeds), .lowest = lowest, .highest = highest, .noisy = noisy}};
}

void noteDifference(RunComparison& comparison, std::string_view subject,
                    const std::function<std::string(const Contender&)>& valueOf) {
    std::set<std::string> values;
    for (const Contender& contender : comparison.contenders) values.insert(valueOf(contender));
    values.erase("");
    if (values.size() > 1)
        comparison.caveats.push_back(fmt::format("{} differ: {}.", subject, fmt::join(values, "; ")));
}

void noteCaveats(RunComparison& comparison) {
    const auto unshared = std::ranges::count_if(comparison.rows, [](const ComparedWork& row) {
        return std::ranges::any_of(row.cells, [](const ComparedCell& cell) { return !cell.speed && !cell.status; });
    });
    if (unshared > 0) {
        comparison.caveats.push_back(fmt::format(
            "The work differs in {} of {} rows. Bars share a row only if model, variant, mode, batch, size, precision, "
            "optimizer and method all match.",
            unshared, comparison.rows.size()));
    }
    noteDifference(comparison, "APIs", [](const Contender& contender) {
        return isGpu(contender.device) ? apiTitle(contender.device.api) : "";
    });
    noteDifference(comparison, "Overrides", [](const Contender& contender) {
        const std::vector<std::string>& overrides = contender.device.overrides;
        return overrides.empty() ? "none" : fmt::to_string(fmt::join(overrides, " "));
    });
    noteDifference(comparison, "Drivers", [](const Contender& contender) { return contender.device.driver; });
    noteDifference(comparison, "Kernel libraries", [](const Contender& contender) { return contender.device.library; });
    noteDifference(comparison, "Kernel sets",
                   [](const Contender& contender) { return std::string(nameOf(contender.kernels)); });
    noteDifference(comparison, "Engine versions", [](const Contender& contender) { return contender.engine; });
    for (const Suite& suite : allSuites()) {
        noteDifference(comparison, fmt::format("Versions of the {} suite", suite.title),
                       [&](const Contender& contender) {
                           const auto score = std::ranges::find(contender.scores, suite.name, &Score::suite);
                           return score == contender.scores.end() ? "" : std::to_string(score->version);
                       });
    }
}

bool isSuiteHeadline(const std::string& test) {
    return std::ranges::any_of(allSuites(),
                               [&](const Suite& suite) { return std::ranges::count(suite.headlines, test) > 0; });
}

}  // namespace

RunComparison compareRuns(std::span<const RunRecord> runs) {
    RunComparison comparison;
    std::map<decltype(workOf({})), std::size_t> rowOfWork;
    std::map<std::pair<std::size_t, std::size_t>, std::vector<const Result*>> repeatsByRowAndContender;
    for (const RunRecord& run : runs) {
        for (const Job& job : run.info.request.jobs) {
            for (const Result& result : run.results) {
                if (result.device != job.device) continue;
                const auto [row, isNew] = rowOfWork.try_emplace(workOf(result), comparison.rows.size());
                if (isNew) {
                    comparison.rows.push_back({.test = result.test,
                                               .mode = result.mode,
                                               .title = workTitle(run.info, result),
                                               .details = workDetails(result),
                                               .unit = result.unit});
                }
                if (const auto rate = flopsPerSecondOf(result); rate && result.throughput)
                    comparison.rows[row->second].flopsPerItem = *rate / *result.throughput;
                repeatsByRowAndContender[{row->second, comparison.contenders.size()}].push_back(&result);
            }
            comparison.contenders.push_back(contenderOf(run, job, runs));
        }
    }
    for (ComparedWork& row : comparison.rows) row.cells.resize(comparison.contenders.size());
    for (const auto& [place, repeats] : repeatsByRowAndContender) {
        comparison.rows[place.first].cells[place.second] = cellOf(repeats);
    }
    noteCaveats(comparison);
    return comparison;
}

bool mixesUnits(const RunComparison& comparison) {
    return std::ranges::any_of(comparison.rows,
                               [&](const ComparedWork& row) { return row.unit != comparison.rows.front().unit; });
}

std::vector<const ComparedWork*> headlinesOf(const RunComparison& comparison, std::size_t contender) {
    std::vector<const ComparedWork*> headlines;
    for (const Mode mode : {Mode::inference, Mode::training}) {
        const ComparedWork* best = nullptr;
        for (const ComparedWork& work : comparison.rows) {
            if (work.mode != mode || !work.cells.at(contender).speed) continue;
            if (best == nullptr || (isSuiteHeadline(work.test) && !isSuiteHeadline(best->test))) best = &work;
        }
        if (best != nullptr) headlines.push_back(best);
    }
    return headlines;
}

}  // namespace tensordyno
