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
    return *std::ranges::min_element(own, {},
                                     [](const Result& each) { return each.measurement.throughput.value_or(INFINITY); });
}

double sumOf(const Results& own, std::size_t count, const auto& figure) {
    double sum = 0;
    for (std::size_t rank = 0; rank < count; ++rank) sum += std::invoke(figure, own[rank].measurement).value_or(0);
    return sum;
}

std::vector<ScalingPoint> scalingOf(const Results& own) {
    const auto pointOf = [&](std::size_t count, const auto& speed) {
        const double total = sumOf(own, count, speed);
        return ScalingPoint{static_cast<std::int64_t>(count), total,
                            total / sumOf(own, count, &Measurement::aloneThroughput)};
    };
    std::vector points{pointOf(1, &Measurement::aloneThroughput)};
    for (const ScalingPoint& part : own.front().measurement.scaling) {
        points.push_back(pointOf(part.devices, [&](const Measurement& member) {
            const auto point = std::ranges::find(member.scaling, part.devices, &ScalingPoint::devices);
            return point == member.scaling.end() ? std::nullopt : std::optional(point->throughput);
        }));
    }
    points.push_back(pointOf(own.size(), &Measurement::throughput));
    return points;
}

/// In training all go at one pace, and the slowest is the one that the others wait for.
std::string slowestOf(const Results& own) {
    const auto busyMs = [](const Result& each) {
        return passMsOf(each).value_or(0) - each.measurement.waitMs.value_or(0);
    };
    return std::ranges::max_element(own, {}, busyMs)->device;
}

void addEnergy(Result& team, const Results& own) {
    const auto wattsOf = [](const Measurement& each) { return std::optional(*each.joulesPerItem * *each.throughput); };
    const bool isKnown = std::ranges::all_of(own, [](const Result& each) {
        return each.measurement.joulesPerItem && each.sensors && !each.sensors->energyCaveat;
    });
    team.sensors.reset();
    team.measurement.joulesPerItem.reset();
    if (isKnown) team.measurement.joulesPerItem = sumOf(own, own.size(), wattsOf) / *team.measurement.throughput;
}

/// It has the slowest member's times, and the speeds and work of all.
Result totalOf(Results own) {
    Result team = leastOf(own);
    if (own.size() == 1) return team;
    const double factor = sumOf(own, own.size(), &Measurement::throughput) / *team.measurement.throughput;
    for (auto speed : {&Measurement::throughput, &Measurement::throughputError, &Measurement::jitter,
                       &Measurement::burstThroughput, &Measurement::sustainedThroughput}) {
        if (team.measurement.*speed) *(team.measurement.*speed) *= factor;
    }
    const auto members = static_cast<double>(own.size());
    team.flops = std::llround(static_cast<double>(team.flops.value_or(0)) * factor);
    if (team.measurement.waitMs) team.measurement.waitMs = sumOf(own, own.size(), &Measurement::waitMs) / members;
    team.measurement.aloneThroughput = sumOf(own, own.size(), &Measurement::aloneThroughput);
    team.measurement.scaling = scalingOf(own);
    team.measurement.efficiency = team.measurement.scaling.back().efficiency;
    team.measurement.slowest = slowestOf(own);
    addEnergy(team, own);
    for (Result& member : own) {
        team.measurement.noisy = team.measurement.noisy || member.measurement.noisy;
        team.worstError = std::max(team.worstError, member.worstError);
        member.measurement.efficiency = *member.measurement.throughput / *member.measurement.aloneThroughput;
        member.measurement.scaling.clear();
    }
    team.members = std::move(own);
    return team;
}

Result slowestLinkOf(const Results& own) {
    Result team = leastOf(own);
    team.measurement.pairs.clear();
    for (const Result& member : own)
        team.measurement.pairs.insert(team.measurement.pairs.end(), member.measurement.pairs.begin(),
                                      member.measurement.pairs.end());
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
        team = isMicrobenchmark(own.front().work.model) ? slowestLinkOf(own) : totalOf(own);
    }
    team.device = teamId;
    team.transport = transportOf(own);
    for (auto texts : {&Result::notes, &Result::rejected, &Result::adapters}) team.*texts = gathered(own, texts);
    return team;
}

}  // namespace tensordyno
