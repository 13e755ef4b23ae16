#pragma once

#include <memory>
#include <vector>

#include "app/worker/child_process.h"
#include "app/worker/vital_signs.h"
#include "db/files.h"

namespace tensordyno {

/// The runners of a team. Its calls block, and throw a RunnerLost that names the member at fault.
class Ranks {
public:
    using Listener = std::function<void(int rank, const Event&)>;

    /// Under an outside launcher only the plan's size counts, and this process must be the first rank.
    Ranks(const Locations& locations, TeamPlan plan, std::optional<double> silenceLimitS);
    ~Ranks();
    Q_DISABLE_COPY_MOVE(Ranks)

    /// Waits for all to start, and requires this program's version of each. By rank.
    std::vector<Host> greet(const CancelCheck& cancelled);

    /// The answers by rank. Once a test has failed on a member, the others may give none.
    std::vector<std::optional<Event>> ask(const Job& job, const Listener& listener, const CancelCheck& cancelled);

    /// False once a member may be out of step with the others.
    [[nodiscard]] bool isSound() const { return isSound_; }

    /// Null lets any thread take them.
    void moveToThread(QThread* thread);

private:
    std::vector<std::optional<Event>> collectAnswers(const Listener& listener, const CancelCheck& cancelled);
    void readLines(ChildProcess& child, const Listener& listener) const;
    void requireAlive() const;
    [[nodiscard]] RunnerLost lossOfMpirun() const;

    TeamPlan plan_;
    VitalSigns signs_;
    std::vector<std::unique_ptr<ChildProcess>> children_;
    bool isSound_ = false;
};

/// For a process that an outside launcher has started as another rank than the first. Returns when the team's work is
/// over, and throws RunnerLost if that was no orderly end.
void followFirstRank(const Locations& locations, const std::string& adapter);

}  // namespace tensordyno
