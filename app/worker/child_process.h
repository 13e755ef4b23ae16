#pragma once

#include <QByteArray>
#include <QProcess>

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "engine/core/protocol.h"

namespace tensordyno {

/// A runner will give no more events: it crashed, timed out or was cancelled. The message says what to try.
class RunnerLost : public std::runtime_error {
public:
    RunnerLost(Status status, const std::string& reason, std::string lastOutput = "")
        : std::runtime_error(reason), status_(status), lastOutput_(std::move(lastOutput)) {}
    [[nodiscard]] Status status() const { return status_; }
    [[nodiscard]] const std::string& lastOutput() const { return lastOutput_; }

    /// What it leaves of a test.
    [[nodiscard]] Result resultOf(const Test& test, const std::string& device) const;

private:
    Status status_;
    std::string lastOutput_;
};

/// Asked many times a second while waiting for a runner.
using CancelCheck = std::function<bool()>;

/// Throws RunnerLost if it is.
void requireNotCancelled(const CancelCheck& cancelled);

inline constexpr auto retryAdvice = "Try the test again; if it recurs, try a smaller batch or a newer driver.";

/// With what runners need.
QProcessEnvironment runnerEnvironment();

/// For the runners that this process starts from now on. Without a value, it is theirs to inherit again.
void setRunnerVariable(const QString& name, const std::optional<QString>& value);

/// A runner, or an mpirun of runners. It never outlives this object. Throws RunnerLost.
class ChildProcess {
public:
    /// An mpirun that is killed leaves its ranks behind, so it is first asked to end them.
    enum class Kind : std::uint8_t { runner, mpirun };

    ChildProcess(const QString& program, const QStringList& arguments, Kind kind = Kind::runner);
    ~ChildProcess();
    Q_DISABLE_COPY_MOVE(ChildProcess)

    void send(const Job& job);

    /// Nothing if no whole line came in time.
    std::optional<QByteArray> nextLine(int waitMs);
    [[nodiscard]] Event eventIn(const QByteArray& line) const;

    [[nodiscard]] bool hasEnded() const { return process_.state() == QProcess::NotRunning && !process_.canReadLine(); }
    [[nodiscard]] bool hasEndedWell() const;
    void waitForEnd(int waitMs) { process_.waitForFinished(waitMs); }
    void closeInput();

    /// Null lets any thread take it.
    void moveToThread(QThread* thread) { process_.moveToThread(thread); }

    /// The last few pages of it.
    [[nodiscard]] QString errorOutput() const { return QString::fromUtf8(errorTail_); }

    [[nodiscard]] RunnerLost lost(Status status, const std::string& causeAndRemedy) const;
    [[nodiscard]] RunnerLost died(const std::string& subject) const;

private:
    QProcess process_;
    Kind kind_;
    QByteArray errorTail_;
};

}  // namespace tensordyno
