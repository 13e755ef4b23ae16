#include "app/worker/runner_process.h"

#include <fmt/core.h>

namespace tensordyno {
namespace {

constexpr int pollMs = 50;
constexpr int cancelGraceMs = 500;
constexpr int finishGraceMs = 2000;
constexpr qsizetype errorTailBytes = 300;

constexpr auto retryAdvice = "Try the test again; if it recurs, try a smaller batch or a newer driver.";
constexpr auto reinstallAdvice = "Build or install Tensordyno again.";

// By default OpenMP's idle threads spin for milliseconds. When another program takes one of the cores, they then starve
// the thread that they wait for, and a pass takes a hundred times as long. The setting is read before main begins.
QProcessEnvironment runnerEnvironment() {
    QProcessEnvironment environment;
    environment.insert("GOMP_SPINCOUNT", "10000");
    environment.insert(QProcessEnvironment::systemEnvironment());
    return environment;
}

}  // namespace

RunnerProcess::RunnerProcess(const QString& program, const Job& job) {
    process_.setProcessEnvironment(runnerEnvironment());
    process_.start(program, {});
    if (!process_.waitForStarted()) {
        throw lost(Status::crashed,
                   fmt::format("The runner '{}' did not start ({}).", program.toStdString(),
                               process_.errorString().toStdString()),
                   reinstallAdvice);
    }
    process_.write(QByteArray::fromStdString(toLine(job) + '\n'));
}

RunnerProcess::~RunnerProcess() {
    if (process_.state() == QProcess::NotRunning) return;
    process_.closeWriteChannel();
    if (process_.waitForFinished(cancelGraceMs)) return;
    process_.kill();
    process_.waitForFinished();
}

Event RunnerProcess::nextEvent(const CancelCheck& cancelled) {
    // Silence is counted in polls and not by the clock, so that a suspended program does not wake to a time-out.
    for (;;) {
        if (cancelled()) throw RunnerLost(Status::cancelled, "Cancelled. Run the test again to measure it.");
        collectErrorOutput();
        if (process_.canReadLine()) return readEvent();
        if (process_.state() == QProcess::NotRunning) throw died();
        if (silentS_ > patienceS_) {
            throw lost(Status::timedOut,
                       fmt::format("The runner gave no sign of life for {:g} s; the device or its driver has hung.",
                                   patienceS_),
                       retryAdvice);
        }
        if (!process_.waitForReadyRead(pollMs)) silentS_ += pollMs / 1000.0;
    }
}

void RunnerProcess::letFinish() { process_.waitForFinished(finishGraceMs); }

Event RunnerProcess::readEvent() {
    try {
        Event event = parseEvent(process_.readLine().toStdString());
        if (const auto* progress = std::get_if<Progress>(&event)) patienceS_ = progress->patienceS;
        if (std::holds_alternative<Result>(event)) patienceS_ = defaultPatienceS;
        if (!std::holds_alternative<Reading>(event)) silentS_ = 0;  // sensors go on answering when a device has hung
        return event;
    } catch (const std::exception& error) {
        throw lost(Status::crashed, fmt::format("The runner sent something unreadable ({}).", error.what()),
                   reinstallAdvice);
    }
}

void RunnerProcess::collectErrorOutput() {
    errorTail_ = (errorTail_ + process_.readAllStandardError()).right(errorTailBytes);
}

RunnerLost RunnerProcess::lost(Status status, const std::string& cause, const std::string& remedy) const {
    const std::string lastWords = QString::fromUtf8(errorTail_).simplified().toStdString();
    return {status, cause + " " + remedy + (lastWords.empty() ? "" : " Its last output: " + lastWords), lastWords};
}

RunnerLost RunnerProcess::died() const {
    const std::string cause = process_.exitStatus() == QProcess::CrashExit
                                  ? "The runner crashed or was killed, perhaps by a driver fault or for lack of memory."
                                  : fmt::format("The runner ended early, with exit code {}.", process_.exitCode());
    return lost(Status::crashed, cause, retryAdvice);
}

}  // namespace tensordyno
