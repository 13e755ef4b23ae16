#include "app/worker/mpi_launch.h"

#include <QRegularExpression>
#include <QStandardPaths>

#include <algorithm>
#include <array>

#include "app/worker/child_process.h"

namespace tensordyno {
namespace {

/// Other hosts start with ssh's bare environment, and need the settings that say where libraries are and what they do.
QStringList exportedSettings() {
    static const QRegularExpression wanted("^(LD_LIBRARY_PATH$|(TENSORDYNO|NCCL|RCCL|UCX|HSA|VK|OMP|GOMP)_)");
    QStringList arguments;
    for (const QString& name : runnerEnvironment().keys().filter(wanted)) arguments << "-x" << name;
    return arguments;
}

}  // namespace

std::optional<OutsideLaunch> outsideLaunch() {
    // Slurm sets the last only within a step of srun, and not for a whole batch script.
    constexpr std::array<std::pair<const char*, const char*>, 3> variables{
        {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
         {"PMI_RANK", "PMI_SIZE"},
         {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
    for (const auto& [rank, size] : variables) {
        const OutsideLaunch launch{qEnvironmentVariableIntValue(rank), qEnvironmentVariableIntValue(size)};
        if (launch.size > 0) return launch.size > 1 ? std::optional(launch) : std::nullopt;
    }
    return std::nullopt;
}

QString findMpirun() {
    const QString program = QStandardPaths::findExecutable("mpirun");
    if (program.isEmpty())
        throw UsageError("--hosts needs Open MPI's mpirun on every host, as from 'apt install openmpi-bin'");
    return program;
}

QStringList mpirunArguments(const TeamPlan& plan, const QString& runner) {
    // A rank that is bound to a core would check its results, or be a CPU device, on that core alone.
    QStringList arguments{"--allow-run-as-root", "--bind-to", "none"};
    for (auto first = plan.members.begin(); first != plan.members.end();) {
        const auto end =
            std::find_if(first, plan.members.end(), [&](const Member& each) { return each.host != first->host; });
        const QString ranks = QString::number(end - first);
        if (first != plan.members.begin()) arguments << ":";
        arguments << "-H" << QString::fromStdString(first->host) + ":" + ranks << "-np" << ranks << exportedSettings()
                  << runner << mpirunFlag;
        if (!plan.adapter.empty()) arguments << QString::fromStdString(plan.adapter);
        first = end;
    }
    return arguments;
}

std::optional<int> rankBlamedIn(const QString& mpirunOutput) {
    static const QRegularExpression blame(R"((?:process rank |Process name: \[\S+[,@]\S*?[\],]+)(\d+))");
    const QRegularExpressionMatch match = blame.match(mpirunOutput);
    return match.hasMatch() ? std::optional(match.captured(1).toInt()) : std::nullopt;
}

std::string gistOf(const QString& mpirunOutput) {
    constexpr qsizetype mostLetters = 400;
    static const QRegularExpression noise(
        R"(-{20,}|Primary job +terminated normally[^-]*-zero exit code[^-]*-direction[^-]*)");
    return QString(mpirunOutput).replace(noise, " ").simplified().left(mostLetters).toStdString();
}

}  // namespace tensordyno
