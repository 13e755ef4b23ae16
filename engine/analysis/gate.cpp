#include "engine/analysis/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/analysis/text/wording.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

bool areCounterparts(const Contender& first, const Contender& second) {
    return isSameDevice(first.device, second.device) && first.precision == second.precision &&
           first.kernels == second.kernels;
}

std::size_t yardstickOf(const RunComparison& comparison, std::size_t contender, std::size_t baseline) {
    const std::vector<Contender>& all = comparison.contenders;
    const Contender& own = all[contender];
    const auto isCounterpart = [&](const Contender& other) {
        const bool isOtherWork = other.run != own.run || other.model != own.model;
        return other.run == all[baseline].run && isOtherWork && areCounterparts(other, own);
    };
    auto same = std::ranges::find_if(all, [&](const Contender& other) {
        return isCounterpart(other) && other.model == (own.run == other.run ? all[baseline].model : own.model);
    });
    if (same == all.end() && own.run != all[baseline].run) same = std::ranges::find_if(all, isCounterpart);
    return same == all.end() ? baseline : static_cast<std::size_t>(same - all.begin());
}

/// Work that a device cannot do, or has no room for, says nothing against it.
bool isBeyondDevice(const ComparedCell& cell) {
    return cell.status == Status::unsupported || cell.status == Status::outOfMemory;
}

/// Each continues the name of the work.
std::vector<std::string> faultsOf(const ComparedCell& own, const ComparedCell& wanted, double tolerated) {
    if (!own.speed) {
        if (!own.status) return wanted.speed ? std::vector<std::string>{"was not run"} : std::vector<std::string>();
        if (!wanted.speed && isBeyondDevice(own)) return {};
        return {fmt::format("ended as {}", nameOf(*own.status))};
    }
    std::vector<std::string> faults;
    for (const std::string& gap : gapsOf(own)) faults.push_back("is incomplete: " + gap);
    for (const std::string& gap : gapsOf(wanted)) faults.push_back("is incomplete in the baseline: " + gap);
    if (wanted.status && !isBeyondDevice(wanted))
        faults.push_back(fmt::format("ended as {} in the baseline", nameOf(*wanted.status)));
    for (const auto& [batch, fits] : own.fitsAtBatch) {
        if (!fits && wanted.fitsAtBatch.contains(batch) && wanted.fitsAtBatch.at(batch))
            faults.push_back(fmt::format("no longer fits at batch {}", batch));
    }
    if (const double loss = wanted.speed ? 1 - own.speed->median / wanted.speed->median : 0; loss > tolerated)
        faults.push_back(fmt::format("is {:.1f}% slower", 100 * loss));
    return faults;
}

std::vector<std::string> faultsOf(const ComparedCell& cell, const Metric& time, double limitMs) {
    if (cell.status) return {fmt::format("ended as {}", nameOf(*cell.status))};
    if (!cell.speed) return {};
    std::vector<std::string> faults;
    for (const std::string& gap : gapsOf(cell)) faults.push_back("is incomplete: " + gap);
    const Spread* ms = cell.valueOf(time);
    if (ms == nullptr) {
        faults.push_back(fmt::format("has too few timed passes for a {}", time.title));
    } else if (ms->median > limitMs) {
        faults.push_back(fmt::format("has a {} of {} ms, above {} ms", time.title, formatFigure(ms->median), limitMs));
    }
    return faults;
}

void addShortfalls(std::vector<std::string>& shortfalls, const RunComparison& comparison, std::size_t contender,
                   std::size_t yardstick, double tolerated) {
    const std::string& name = comparison.contenders[contender].name;
    bool sharesWork = false;
    for (const ComparedWork& row : comparison.rows) {
        const ComparedCell& own = row.cells[contender];
        const ComparedCell& wanted = row.cells[yardstick];
        sharesWork = sharesWork || (wanted.speed && (own.speed || own.status));
        for (const std::string& fault : faultsOf(own, wanted, tolerated))
            shortfalls.push_back(fmt::format("{}: {} {}.", name, dotted({row.title, row.details}), fault));
    }
    if (!sharesWork) shortfalls.push_back(fmt::format("{} shares no measured work with the baseline.", name));
}

/// A run on other devices altogether, and on no fewer, lacks none: it is held against the baseline.
void addLackedDevices(std::vector<std::string>& shortfalls, const std::vector<Contender>& expected,
                      std::vector<Contender> found) {
    const std::string run = found.front().run.substr(0, shortIdLength);
    std::vector<std::string> lacked;
    for (const Contender& wanted : expected) {
        const auto same = std::ranges::find_if(found, [&](const auto& each) { return areCounterparts(each, wanted); });
        if (same == found.end()) {
            lacked.push_back(wanted.name);
        } else {
            found.erase(same);
        }
    }
    if (lacked.size() == expected.size() && found.size() >= expected.size()) return;
    for (const std::string& name : lacked) shortfalls.push_back(fmt::format("Run {} lacks {}.", run, name));
}

void addGapsOfRuns(std::vector<std::string>& shortfalls, const RunComparison& comparison, std::size_t baseline) {
    std::map<std::string, std::vector<Contender>> byRun;
    for (const Contender& contender : comparison.contenders) byRun[contender.run].push_back(contender);
    for (const auto& [run, contenders] : byRun) {
        if (!contenders.front().ranToItsEnd)
            shortfalls.push_back(fmt::format("Run {} did not reach its end.", run.substr(0, shortIdLength)));
        addLackedDevices(shortfalls, byRun.at(comparison.contenders[baseline].run), contenders);
    }
}

}  // namespace

std::vector<std::string> excessesOf(const RunComparison& comparison, const Metric& time, double limitMs) {
    std::vector<std::string> excesses;
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index) {
        const Contender& contender = comparison.contenders[index];
        if (!contender.ranToItsEnd) excesses.push_back(fmt::format("{} did not reach its end.", contender.name));
        for (const ComparedWork& row : comparison.rows) {
            for (const std::string& fault : faultsOf(row.cells[index], time, limitMs))
                excesses.push_back(fmt::format("{}: {} {}.", contender.name, dotted({row.title, row.details}), fault));
        }
    }
    if (comparison.rows.empty()) excesses.emplace_back("Nothing was measured.");
    return excesses;
}

std::vector<std::string> shortfallsOf(const RunComparison& comparison, std::size_t baseline, double tolerated) {
    const std::vector<Contender>& all = comparison.contenders;
    const auto isOfBaselinesRun = [&](const Contender& each) { return each.run == all.at(baseline).run; };
    const bool isOneRun = std::ranges::all_of(all, isOfBaselinesRun);
    std::vector<std::string> shortfalls;
    addGapsOfRuns(shortfalls, comparison, baseline);
    for (std::size_t contender = 0; contender < all.size(); ++contender) {
        const bool isYardstick =
            comparison.across.models ? all[contender].model == all[baseline].model : contender == baseline;
        if (isOneRun ? isYardstick : isOfBaselinesRun(all[contender])) continue;
        addShortfalls(shortfalls, comparison, contender, yardstickOf(comparison, contender, baseline), tolerated);
    }
    return shortfalls;
}

}  // namespace tensordyno
