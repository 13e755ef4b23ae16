#include "app/cli/cluster_run.h"

#include <fmt/core.h>

#include <QScopeGuard>
#include <QThread>

#include <algorithm>

#include "app/cli/output.h"
#include "app/cli/run_display.h"
#include "app/worker/mpi_launch.h"
#include "app/worker/team_supervisor.h"
#include "db/history.h"
#include "engine/core/spelling.h"
#include "engine/planning/lambda_batches.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

RunRecord runOf(const Invocation& invocation, RunRequest request, const Cluster& cluster, const Catalog& catalog) {
    const History history(invocation.locations.history);  // refuses a bad --db as bad usage
    for (const std::string& notice : cluster.notices) printNotice(notice);
    request.jobs = arrangeJobs(request.jobs, cluster.plan);
    return {.info = prepareRun(request, invocation.option("--label").value_or(""), cluster.inventory, catalog)};
}

ExitCode follow(const Invocation& invocation, const ClusterWish& wish) {
    try {
        followFirstRank(invocation.locations, wish.plan.adapter);
        return allWell;
    } catch (const RunnerLost& lost) {
        printError(lost.what());
        // A launcher ends all ranks when one fails, and the first has yet to notice, save and print.
        constexpr double marginS = 15;
        const double limitS = std::min(pulseLimitS, wish.silenceLimitS.value_or(pulseLimitS));
        QThread::sleep(static_cast<unsigned long>(limitS + marginS));
        return testFailed;
    }
}

ExitCode lead(const Invocation& invocation, const RunRequest& request, const ClusterWish& wish,
              const Catalog& catalog) {
    TeamPlan unnamed = wish.plan;
    for (int rank = 0; rank < outsideLaunch()->size; ++rank) unnamed.members.push_back({fmt::format("rank {}", rank)});
    Ranks ranks(invocation.locations, unnamed, wish.silenceLimitS);
    const RunRecord run = runOf(invocation, request, surveyLaunched(ranks, wish), catalog);
    ranks.moveToThread(nullptr);
    const auto takeBack = qScopeGuard([&] { ranks.moveToThread(QThread::currentThread()); });
    const ExitCode code = runInTerminal(invocation, run, &ranks);
    flushOutput();  // before the ranks end, and the launcher may end this process
    return code;
}

}  // namespace

TeamPlan teamPlanOf(const Invocation& invocation, const Job& job) {
    TeamPlan plan{.transport = parseName<Transport>(invocation.option("--transport").value_or("best")),
                  .adapter = invocation.option("--adapter").value_or("")};
    const bool isAllTogether = std::ranges::all_of(job.tests, &Test::together);
    const std::optional<OutsideLaunch> launch = outsideLaunch();
    if (invocation.option("--hosts")) {
        if (launch) throw UsageError("mpirun or srun has already chosen the hosts; leave out --hosts");
        if (!isAllTogether)
            throw UsageError("--hosts is for models and the interconnect suite; run the rest on each host");
        plan.launcher = Launcher::mpirun;
    } else if (launch && isAllTogether) {
        plan.launcher = Launcher::outside;
    } else if (launch && launch->rank == 0) {
        printNotice(fmt::format("Each of the {} ranks measures on its own. With --together, they would work as one.",
                                launch->size));
    }
    if (plan.launcher == Launcher::none && !plan.adapter.empty())
        throw UsageError("--adapter is for a run across hosts");
    if (invocation.option("--transport") && std::ranges::none_of(job.tests, &Test::together))
        throw UsageError("--transport is for devices that work together");
    if (plan.launcher != Launcher::none && lowercase(invocation.option("--batch").value_or("")) == lambdaBatchesWord)
        throw UsageError("across hosts, --batch needs a number or max");
    return plan;
}

ExitCode runOnCluster(const Invocation& invocation, RunRequest request, const TeamPlan& plan, const Catalog& catalog) {
    const ClusterWish wish{invocation.list("--device"), plan, request.jobs.front().silenceLimitS};
    if (plan.launcher == Launcher::outside)
        return outsideLaunch()->rank == 0 ? lead(invocation, request, wish, catalog) : follow(invocation, wish);
    const Cluster cluster = surveyHosts(invocation.locations, parseHosts(*invocation.option("--hosts")), wish);
    return runInTerminal(invocation, runOf(invocation, std::move(request), cluster, catalog));
}

}  // namespace tensordyno
