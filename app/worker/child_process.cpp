#include "app/worker/child_process.h"

#include <fmt/core.h>

#include <QDir>
#include <mutex>

#include "db/library_folder.h"
#include "engine/analysis/sharing.h"

namespace tensordyno {
namespace {

constexpr int cancelGraceMs = 500;
constexpr int mpirunGraceMs = 10'000;
constexpr qsizetype keptErrorBytes = 8192;
constexpr qsizetype quotedErrorBytes = 300;

constexpr auto reinstallAdvice = "Build or install Tensordyno again.";

struct ExtraVariables {
    std::mutex mutex;
    QProcessEnvironment values;
};

ExtraVariables& extraVariables() {
    static ExtraVariables extras;
    return extras;
}

}  // namespace

Result RunnerLost::resultOf(const Test& test, const std::string& device) const {
    Result result = blankResult(test, device);
    result.status = status_;
    result.reason = what();
    return result;
}

void requireNotCancelled(const CancelCheck& cancelled) {
    if (cancelled()) throw RunnerLost(Status::cancelled, "Cancelled. Run the test again to measure it.");
}

void setRunnerVariable(const QString& name, const std::optional<QString>& value) {
    const std::scoped_lock lock(extraVariables().mutex);
    value ? extraVariables().values.insert(name, *value) : extraVariables().values.remove(name);
}

// By default OpenMP's idle threads spin for milliseconds. When another program takes one of the cores, they then starve
// the thread that they wait for, and a pass takes a hundred times as long. The setting is read before main begins.
QProcessEnvironment runnerEnvironment() {
    QProcessEnvironment environment;
    environment.insert("GOMP_SPINCOUNT", "10000");
    environment.insert(QProcessEnvironment::systemEnvironment());
    if (QStringList places = chosenLibraryPlaces(); !places.isEmpty()) {
        constexpr auto variable = "TENSORDYNO_LIBRARY_PATH";
        places.append(environment.value(variable));  // if that is empty, it stands for the usual places
        environment.insert(variable, places.join(QDir::listSeparator()));
    }
    const std::scoped_lock lock(extraVariables().mutex);
    environment.insert(extraVariables().values);
    return environment;
}

ChildProcess::ChildProcess(const QString& program, const QStringList& arguments, Kind kind) : kind_(kind) {
    process_.setProcessEnvironment(runnerEnvironment());
    process_.start(program, arguments);
    if (process_.waitForStarted()) return;
    throw lost(Status::crashed, fmt::format("The runner '{}' did not start ({}). {}", program.toStdString(),
                                            process_.errorString().toStdString(), reinstallAdvice));
}

ChildProcess::~ChildProcess() {
    if (process_.state() == QProcess::NotRunning) return;
    closeInput();
    if (process_.waitForFinished(cancelGraceMs)) return;
    if (kind_ == Kind::mpirun) {
        process_.terminate();
        if (process_.waitForFinished(mpirunGraceMs)) return;
    }
    process_.kill();
    process_.waitForFinished();
}

void ChildProcess::send(const Job& job) { process_.write(QByteArray::fromStdString(toLine(job) + '\n')); }

std::optional<QByteArray> ChildProcess::nextLine(int waitMs) {
    while (!process_.canReadLine() && process_.waitForReadyRead(waitMs)) {
    }
    errorTail_ = (errorTail_ + process_.readAllStandardError()).right(keptErrorBytes);
    return process_.canReadLine() ? std::optional(process_.readLine()) : std::nullopt;
}

Event ChildProcess::eventIn(const QByteArray& line) const {
    try {
        return parseEvent(line.toStdString());
    } catch (const std::exception& error) {
        throw lost(Status::crashed,
                   fmt::format("The runner sent something unreadable ({}). {}", error.what(), reinstallAdvice));
    }
}

bool ChildProcess::hasEndedWell() const {
    return hasEnded() && process_.exitStatus() == QProcess::NormalExit && process_.exitCode() == 0;
}

void ChildProcess::closeInput() { process_.closeWriteChannel(); }

RunnerLost ChildProcess::lost(Status status, const std::string& causeAndRemedy) const {
    const std::string lastWords = QString::fromUtf8(errorTail_.right(quotedErrorBytes)).simplified().toStdString();
    return {status, causeAndRemedy + (lastWords.empty() ? "" : std::string(lastOutputLead) + lastWords), lastWords};
}

RunnerLost ChildProcess::died(const std::string& subject) const {
    const std::string cause = process_.exitStatus() == QProcess::CrashExit
                                  ? "crashed or was killed, perhaps by a driver fault or for lack of memory"
                                  : fmt::format("ended early, with exit code {}", process_.exitCode());
    return lost(Status::crashed, fmt::format("{} {}. {}", subject, cause, retryAdvice));
}

}  // namespace tensordyno
