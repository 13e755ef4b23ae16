#include "engine/measure/together/together.h"

#include <algorithm>

#include "engine/analysis/statistics.h"
#include "engine/measure/kinds/model.h"
#include "engine/measure/together/interconnect.h"
#include "engine/measure/together/joining.h"
#include "engine/measure/together/replica.h"
#include "engine/planning/team_plan.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

/// For what is timed beside the whole team: by the same method, but briefly.
PassRule briefly(PassRule rule) {
    constexpr double longestS = 3;
    constexpr std::int64_t mostPasses = 100;
    rule.timeLimitS = std::min(rule.timeLimitS, longestS);
    if (rule.durationS) rule.durationS = std::min(*rule.durationS, longestS);
    if (rule.iterations) rule.iterations = std::min(*rule.iterations, mostPasses);
    return rule;
}

/// Its passes are signs of life, but not the team's speed.
Context aside(const Context& context) {
    Context quiet = context;
    quiet.sensors = nullptr;
    quiet.listener = [&context, patienceS = defaultPatienceS](const Event& event) mutable {
        if (const auto* progress = std::get_if<Progress>(&event)) patienceS = progress->patienceS;
        context.listener(Progress{Phase::checking, 1, patienceS});
    };
    return quiet;
}

Index largestCommonBatch(const Membership& member, const Test& test) {
    Index own = 1;
    member.team.inStep([&] {
        requirePrecision(member.context.device.info(), test.precision);
        own = largestFittingBatch(member.context, test).value_or(1);
    });
    return std::ranges::min(member.team.gatherOne(own));
}

/// The members of a host take turns, since they share its processor, its buses and its power.
double timeAlone(const Membership& member, const Prepared& prepared, const PassRule& rule, Result result) {
    const std::vector<int> turns = placesOnHosts(member.plan);
    for (int turn = 0; turn <= std::ranges::max(turns); ++turn) {
        member.team.inStep([&] {
            if (turn == turns[member.team.rank()]) timeModel(aside(member.context), prepared, briefly(rule), result);
        });
    }
    return result.measurement.throughput.value();
}

/// Those who have their samples keep up the load until all have.
void inferAtOnce(const Membership& member, const Prepared& prepared, const PassRule& rule, Result& result) {
    Context context = member.context;
    context.afterTiming = [&team = member.team](const std::function<void()>& pass) {
        team.during(Doing::waiting, [&] {
            for (team.channel().arrive(); !team.channel().haveAllArrived();) pass();
        });
    };
    member.team.align();
    timeModel(context, prepared, rule, result);
}

/// A pass is the whole team's, though each member's clock cuts it a little differently.
void shareTimes(const Team& team, std::vector<double>& timesMs) {
    const std::vector<double> all = team.gather<double>(timesMs);
    std::ranges::fill(timesMs, 0);
    for (std::size_t index = 0; index < all.size(); ++index)
        timesMs[index % timesMs.size()] += all[index] / team.size();
}

void trainAsOne(const Membership& member, Prepared& prepared, const PassRule& rule, Result& result) {
    const Team& team = member.team;
    Executable& executable = *prepared.executable;
    const std::unique_ptr<Collectives> collectives = openCollectives(member, Pace::beside, result);
    auto replica = std::make_unique<ReplicaPass>(executable, *collectives, team);
    const std::vector<double>& waitsMs = replica->waitsMs();
    prepared.pass = std::move(replica);

    Index bytes = 0;
    for (const Placement& bucket : executable.plan().buckets) bytes += bucket.bytes;
    member.context.report(Phase::checking, 1, executable.expectedSeconds());
    watchRoute(member, bytes, [&] { prepared.pass->run(); }, result);
    requireSummedGradients(prepared, team);

    Context context = member.context;
    context.largestOfAll = [&](int own) { return std::ranges::max(team.gatherOne(own)); };
    context.afterTiming = [&](const std::function<void()>& /*pass*/) {
        shareTimes(team, result.measurement.samplesMs);
    };
    timeModel(context, prepared, rule, result);
    result.measurement.waitMs = median(std::span(waitsMs).last(result.measurement.samplesMs.size()));
    team.meet();
    requireSameWeights(executable, team);
    prepared.pass.reset();  // before its collectives
}

void timeAsTeam(const Membership& member, Prepared& prepared, const PassRule& rule, Result& result) {
    if (result.work.mode == Mode::training) {
        trainAsOne(member, prepared, rule, result);
    } else {
        inferAtOnce(member, prepared, rule, result);
    }
}

/// This member's own speed in each smaller team that it is a part of.
std::vector<ScalingPoint> timeSmallerTeams(const Membership& member, Prepared& prepared, const PassRule& rule,
                                           const Result& blank) {
    std::vector<ScalingPoint> points;
    for (int members = 2; members < member.team.size(); members *= 2) {
        member.team.withFirst(members, [&](const Team& few) {
            Result result = blank;
            timeAsTeam({aside(member.context), few, member.plan}, prepared, briefly(rule), result);
            points.push_back({members, result.measurement.throughput.value()});
        });
    }
    return points;
}

void measureModel(const Membership& member, Test test, Result& result) {
    const Team& team = member.team;
    const Stopwatch watch;
    if (test.batch == largestBatch) test.batch = largestCommonBatch(member, test);

    // The yardstick is the very pass that a device runs outside a team.
    Test alone = test;
    alone.together = false;
    Prepared prepared;
    team.inStep([&] { prepared = prepareTest(member.context, alone, result); });
    if (team.size() == 1) {
        timeModel(member.context, prepared, test.rule, result);
        return;
    }
    result.measurement.aloneThroughput = timeAlone(member, prepared, test.rule, result);
    if (test.mode == Mode::training) {
        prepared.pass.reset();
        prepared.executable.reset();
        team.inStep([&] { prepared = prepareTest(member.context, test, result); });
    }
    result.measurement.scaling = timeSmallerTeams(member, prepared, test.rule, result);
    result.prepareS = watch.seconds();
    timeAsTeam(member, prepared, test.rule, result);
    team.meet();
}

}  // namespace

Result runTogether(const Membership& member, const Test& test) {
    return reportFailures(test, member.context.device.info().id, [&](Result& result) {
        if (isMicrobenchmark(test.model)) {
            measureLink(member, test, result);
        } else {
            measureModel(member, test, result);
        }
    });
}

}  // namespace tensordyno
