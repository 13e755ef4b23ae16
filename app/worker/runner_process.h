#pragma once

#include <QByteArray>
#include <QProcess>

#include <functional>
#include <stdexcept>
#include <string>

#include "engine/results/protocol.h"

namespace tensordyno {

/// A runner will give no more events: it crashed, timed out or was cancelled. The message says what to try.
class RunnerLost : public std::runtime_error {
public:
    RunnerLost(Status status, const std::string& reason, std::string lastOutput = "")
        : std::runtime_error(reason), status_(status), lastOutput_(std::move(lastOutput)) {}
    [[nodiscard]] Status status() const { return status_; }
    [[nodiscard]] const std::string& lastOutput() const { return lastOutput_; }

private:
    Status status_;
    std::string lastOutput_;
};

/// Asked many times a second while waiting for a runner.
using CancelCheck = std::function<bool()>;

/// One runner, doing one job. Its calls block, and the runner never outlives it.
class RunnerProcess {
public:
    RunnerProcess(const QString& program, const Job& job);
    ~RunnerProcess();
    Q_DISABLE_COPY_MOVE(RunnerProcess)

    /// Waits for the next event. Throws RunnerLost if there will be none.
    Event nextEvent(const CancelCheck& cancelled);

    /// Gives a runner that has said its last word a moment to put its caches away.
    void letFinish();

private:
    Event readEvent();
    void collectErrorOutput();
    [[nodiscard]] RunnerLost lost(Status status, const std::string& cause, const std::string& remedy) const;
    [[nodiscard]] RunnerLost died() const;

    QProcess process_;
    QByteArray errorTail_;
    double patienceS_ = defaultPatienceS;
    double silentS_ = 0;
};

}  // namespace tensordyno
