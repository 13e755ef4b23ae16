#include "engine/analysis/comparison_caveats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

void noteDifference(RunComparison& comparison, std::string_view subject,
                    const std::function<std::string(const Contender&)>& valueOf) {
    std::set<std::string> values;
    for (const Contender& contender : comparison.contenders) values.insert(valueOf(contender));
    values.erase("");
    if (values.size() > 1)
        comparison.caveats.push_back(fmt::format("{} differ: {}.", subject, fmt::join(values, "; ")));
}

void noteOtherSoftware(RunComparison& comparison) {
    std::set<std::string> software;
    for (const Contender& contender : comparison.contenders) {
        if (contender.origin) software.insert(contender.origin->software);
    }
    if (software.empty()) return;
    comparison.caveats.push_back(fmt::format(
        "Measured by other software, and not verified by Tensordyno: {}. Its speeds reflect that software as well as "
        "the device.",
        fmt::join(software, "; ")));
}

/// A team and the single devices of its own run are not expected to do each other's work.
bool isUnshared(const ComparedWork& row, const std::vector<Contender>& contenders) {
    std::set<std::pair<std::string, bool>> given;
    std::set<std::pair<std::string, bool>> lacking;
    for (std::size_t index = 0; index < contenders.size(); ++index) {
        const ComparedCell& cell = row.cells[index];
        (cell.speed || cell.status ? given : lacking)
            .emplace(contenders[index].run, contenders[index].device.id == teamId);
    }
    return std::ranges::any_of(
        lacking, [&](const auto& each) { return given.contains(each) || !given.contains({each.first, !each.second}); });
}

void noteUnlikeWork(RunComparison& comparison) {
    const auto unshared = std::ranges::count_if(
        comparison.rows, [&](const ComparedWork& row) { return isUnshared(row, comparison.contenders); });
    if (unshared > 0) {
        comparison.caveats.push_back(
            fmt::format("The work differs in {} of {} rows. Only like work shares a row, and only that is ranked.",
                        unshared, comparison.rows.size()));
    }
    if (comparison.across.models)
        comparison.caveats.emplace_back(
            "Models differ within a row. Only their speeds are compared, and not their answers.");
    if (comparison.across.batches)
        comparison.caveats.emplace_back("Batches may differ within a row: each device's fastest counts.");
    noteDifference(comparison, "Precisions", [](const Contender& contender) {
        return std::string(contender.precision ? nameOf(*contender.precision) : "");
    });
}

/// Charts of lines have no room beside each figure, so it is also said once for each contender.
void noteQualifiers(RunComparison& comparison, std::size_t index) {
    const Contender& contender = comparison.contenders[index];
    std::map<std::string, int> counts;
    for (const ComparedWork& row : comparison.rows) {
        const ComparedCell& cell = row.cells[index];
        for (const std::string& word : cell.qualifiers) ++counts[word];
        if (cell.speed && cell.failedRepeats > 0) ++counts["failed repeats"];
    }
    std::vector<std::string> parts;
    if (contender.imported && !contender.origin) parts.emplace_back("imported from a file, and not verified here");
    if (!contender.ranToItsEnd) parts.emplace_back("its run did not reach its end");
    for (const auto& [word, count] : counts)
        parts.push_back(fmt::format("{} in {} test{}", word, count, count == 1 ? "" : "s"));
    if (!parts.empty()) comparison.caveats.push_back(fmt::format("{}: {}.", contender.name, fmt::join(parts, "; ")));
}

void noteHosts(RunComparison& comparison) {
    noteDifference(comparison, "Threads", [](const Contender& contender) {
        return contender.device.threads ? std::to_string(*contender.device.threads) : "";
    });
    noteDifference(comparison, "Processors", [](const Contender& contender) { return contender.system.cpu; });
    noteDifference(comparison, "Systems", [](const Contender& contender) { return contender.system.os; });
}

}  // namespace

void noteCaveats(RunComparison& comparison) {
    noteOtherSoftware(comparison);
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index) noteQualifiers(comparison, index);
    noteUnlikeWork(comparison);
    noteDifference(comparison, "APIs", [](const Contender& contender) {
        return isGpu(contender.device) ? apiTitle(contender.device.api) : "";
    });
    noteDifference(comparison, "Overrides", [](const Contender& contender) {
        const std::vector<std::string>& overrides = contender.device.overrides;
        return overrides.empty() ? "none" : fmt::to_string(fmt::join(overrides, " "));
    });
    noteDifference(comparison, "Drivers", [](const Contender& contender) { return contender.device.driver; });
    noteDifference(comparison, "Kernel libraries", [](const Contender& contender) { return contender.device.library; });
    noteDifference(comparison, "Kernel sets", [](const Contender& contender) {
        return std::string(contender.origin ? "" : nameOf(contender.kernels));
    });
    noteHosts(comparison);
    noteDifference(comparison, "Engine versions", [](const Contender& contender) { return contender.engine; });
    for (const Suite& suite : allSuites()) {
        noteDifference(comparison, fmt::format("Versions of the {} suite", suite.title),
                       [&](const Contender& contender) {
                           const auto score = std::ranges::find(contender.scores, suite.name, &Score::suite);
                           return score == contender.scores.end() ? "" : std::to_string(score->version);
                       });
    }
}

}  // namespace tensordyno
