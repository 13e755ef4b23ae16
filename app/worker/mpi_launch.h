// What the worker knows of MPI's launchers.
#pragma once

#include <QStringList>

#include <optional>

#include "engine/core/protocol.h"

namespace tensordyno {

struct OutsideLaunch {
    int rank = 0;
    int size = 0;
};

/// If mpirun or srun has started this program as one of several.
std::optional<OutsideLaunch> outsideLaunch();

/// Throws a UsageError if there is none.
QString findMpirun();

/// For Open MPI's: a rank for each member, in order. The runner has the same path on every host.
QStringList mpirunArguments(const TeamPlan& plan, const QString& runner);

/// The rank that mpirun blames for its end.
std::optional<int> rankBlamedIn(const QString& mpirunOutput);

/// Its start, where the cause is, without the rules between its messages.
std::string gistOf(const QString& mpirunOutput);

}  // namespace tensordyno
