// Runs across MPI.
#pragma once

#include "app/cli/arguments.h"
#include "engine/core/run.h"

namespace tensordyno {

/// Without members. Its launcher is MPI's if --hosts is given, or if mpirun or srun started this program for tests that
/// are all done together. Throws a UsageError.
TeamPlan teamPlanOf(const Invocation& invocation, const Job& job);

/// `request` has one job, which names no device.
ExitCode runOnCluster(const Invocation& invocation, RunRequest request, const TeamPlan& plan, const Catalog& catalog);

}  // namespace tensordyno
