#pragma once

#include "engine/analysis/acceptance.h"
#include "engine/analysis/team_result.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/team_device.h"
#include "engine/planning/team_plan.h"
#include "tests/made_up.h"

namespace tensordyno::made_up {

/// Each member does 100 images a second alone, and 5 fewer for each doubling of the team. The last is waited for.
inline Result teamTraining(const Test& test, const TeamPlan& plan) {
    const auto size = std::ssize(plan.members);
    std::vector<Result> own;
    for (std::int64_t rank = 0; rank < size; ++rank) {
        double speed = 95;
        std::vector<ScalingPoint> points;
        for (std::int64_t few = 2; few < size; few *= 2, speed -= 5) {
            if (rank < few) points.push_back({few, speed});
        }
        Result& member = own.emplace_back(measured(test, "", speed));
        member.measurement.scaling = points;
        member.measurement.aloneThroughput = 100;
        member.measurement.waitMs = rank + 1 == size ? 2 : 10;
        member.transport = "NCCL 2.28.9";
    }
    return combineResults(plan, own);
}

/// A finished acceptance of alike, sound cards.
inline RunRecord acceptanceOf(int cards, std::optional<std::int64_t> expected = std::nullopt) {
    Inventory inventory;
    std::vector<Job> jobs;
    for (int card = 0; card < cards; ++card) {
        const std::string number = std::to_string(card);
        inventory.devices.push_back(route("cuda:" + number, "0000:0" + number + ":00.0", "uuid-" + number));
        jobs.push_back({.device = "cuda:" + number, .tests = selectTests({.suite = "acceptance"}, catalog())});
    }
    const RunRequest request{.suite = "acceptance",
                             .jobs = arrangeJobs(jobs),
                             .deviceCount = countDevices(inventory, selectDevices({}, inventory).ids, expected)};
    RunRecord run{.info = prepareRun(request, "", inventory, catalog())};
    run.info.id = "0123456789ab";
    run.info.started = "2026-01-02T03:04:05Z";
    run.info.state = RunState::finished;
    for (const auto& [device, test, repeat] : scheduleOf(request)) {
        Result& result = run.results.emplace_back(
            isMicrobenchmark(test.model) ? measured(test, device, 10) : teamTraining(test, *request.jobs[cards].team));
        result.unit = unitOf(run.info, test.model, test.precision);
        if (test.model.starts_with("peak:upload")) result.link = PcieLink{4, 16, 5, 16};
    }
    return run;
}

}  // namespace tensordyno::made_up
