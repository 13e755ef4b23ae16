#include "engine/analysis/team_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/analysis/methods.h"
#include "engine/core/run.h"
#include "engine/core/text.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

using Results = std::vector<Result>;

/// The fault of the first member that has one of its own.
Result failureOf(const Results& own) {
    auto culprit = std::ranges::find_if(own, wentWrong, &Result::status);
    if (culprit == own.end()) culprit = std::ranges::find(own, Status::unsupported, &Result::status);
    if (culprit == own.end()) culprit = std::ranges::find(own, Status::cancelled, &Result::status);
    Result team = *culprit;
    const bool isShared = std::ranges::count(own, team.reason, &Result::reason) == std::ssize(own);
    if (!isShared) team.reason = fmt::format("On {}: {}", team.device, team.reason.value_or(""));
    return team;
}

const Result& leastOf(const Results& own) {
    return *std::ranges::min_element(own, {}, [](const Result& each) { return each.throughput.value_or(INFINITY); });
}

double sumOf(const Results& own, std::size_t count, const auto& figure) {
    double sum = 0;
    for (std::size_t rank = 0; rank < count; ++rank) sum += std::invoke(figure, own[rank]).value_or(0);
    return sum;
}

std::vector<ScalingPoint> scalingOf(const Results& own) {
    const auto pointOf = [&](std::size_t count, const auto& speed) {
        const double total = sumOf(own, count, speed);
        return ScalingPoint{static_cast<std::int64_t>(count), total,
                            total / sumOf(own, count, &Result::aloneThroughput)};
    };
    std::vector points{pointOf(1, &Result::aloneThroughput)};
    for (const ScalingPoint& part : own.front().scaling) {
        points.push_back(pointOf(part.devices, [&](const Result& member) {
            const auto point = std::ranges::find(member.scaling, part.devices, &ScalingPoint::devices);
            return point == member.scaling.end() ? std::nullopt : std::optional(point->throughput);
        }));
    }
    points.push_back(pointOf(own.size(), &Result::throughput));
    return points;
}

/// In training all go at one pace, and the slowest is the one that the others wait for.
std::string slowestOf(const Results& own) {
    const auto busyMs = [](const Result& each) { return passMsOf(each).value_or(0) - each.waitMs.value_or(0); };
    return std::ranges::max_element(own, {}, busyMs)->device;
}

void addEnergy(Result& team, const Results& own) {
    const auto wattsOf = [](const Result& each) { return std::optional(*each.joulesPerItem * *each.throughput); };
    const bool isKnown = std::ranges::all_of(
        own, [](const Result& each) { return each.joulesPerItem && each.sensors && !each.sensors->energyCaveat; });
    team.sensors.reset();
    team.joulesPerItem.reset();
    if (isKnown) team.joulesPerItem = sumOf(own, own.size(), wattsOf) / *team.throughput;
}

/// It has the slowest member's times, and the speeds and work of all.
Result totalOf(Results own) {
    Result team = leastOf(own);
    if (own.size() == 1) return team;
    const double factor = sumOf(own, own.size(), &Result::throughput) / *team.throughput;
    for (auto speed : {&Result::throughput, &Result::throughputError, &Result::jitter, &Result::burstThroughput,
                       &Result::sustainedThroughput}) {
        if (team.*speed) *(team.*speed) *= factor;
    }
    const auto members = static_cast<double>(own.size());
    team.flops = std::llround(static_cast<double>(team.flops.value_or(0)) * factor);
    if (team.waitMs) team.waitMs = sumOf(own, own.size(), &Result::waitMs) / members;
    team.aloneThroughput = sumOf(own, own.size(), &Result::aloneThroughput);
    team.scaling = scalingOf(own);
    team.efficiency = team.scaling.back().efficiency;
    team.slowest = slowestOf(own);
    addEnergy(team, own);
    for (Result& member : own) {
        team.noisy = team.noisy || member.noisy;
        team.worstError = std::max(team.worstError, member.worstError);
        member.efficiency = *member.throughput / *member.aloneThroughput;
        member.scaling.clear();
    }
    team.members = std::move(own);
    return team;
}

Result slowestLinkOf(const Results& own) {
    Result team = leastOf(own);
    team.pairs.clear();
    for (const Result& member : own) team.pairs.insert(team.pairs.end(), member.pairs.begin(), member.pairs.end());
    return team;
}

std::vector<std::string> gathered(const Results& own, std::vector<std::string> Result::* field) {
    std::vector<std::string> texts;
    for (const Result& member : own) texts.insert(texts.end(), (member.*field).begin(), (member.*field).end());
    return distinctTexts(texts, std::identity());
}

/// A member with no peer on another host sees no protocol, and so names only the start of the transport.
std::optional<std::string> transportOf(const Results& own) {
    const auto all = distinctTexts(own, [](const Result& member) { return member.transport.value_or(""); });
    std::vector<std::string> whole = all;
    std::erase_if(whole, [&](const std::string& start) {
        return std::ranges::any_of(all, [&](const std::string& other) { return other.starts_with(start + " "); });
    });
    return whole.empty() ? std::nullopt : std::optional(listed(whole));
}

}  // namespace

Result combineResults(const TeamPlan& plan, Results own) {
    for (int rank = 0; rank < std::ssize(own); ++rank) own[rank].device = nameOfMember(plan, rank);
    Result team;
    if (std::ranges::count(own, Status::ok, &Result::status) < std::ssize(own)) {
        team = failureOf(own);
    } else {
        team = isMicrobenchmark(own.front().model) ? slowestLinkOf(own) : totalOf(own);
    }
    team.device = teamId;
    team.transport = transportOf(own);
    for (auto texts : {&Result::notes, &Result::rejected, &Result::adapters}) team.*texts = gathered(own, texts);
    return team;
}

}  // namespace tensordyno
