#pragma once

#include "app/worker/child_process.h"

namespace tensordyno {

/// One runner, doing one job. Its calls block, and the runner never outlives it.
class RunnerProcess {
public:
    RunnerProcess(const QString& program, const Job& job);

    /// Waits for the next event. Throws RunnerLost if there will be none.
    Event nextEvent(const CancelCheck& cancelled);

    /// Gives a runner that has said its last word a moment to put its caches away.
    void letFinish();

    /// The kernel that it last said it was trying, or nothing.
    const std::string& trial() const { return trial_; }

private:
    void notice(const Event& event);

    ChildProcess process_;
    std::optional<double> silenceLimitS_;
    double patienceS_ = defaultPatienceS;
    double silentS_ = 0;
    std::string trial_;
};

}  // namespace tensordyno
