#pragma once

#include <atomic>

#include "app/runner/line_queue.h"
#include "app/runner/open_device.h"
#include "engine/team/team.h"

namespace tensordyno {

/// Does one member's part of a team's jobs, on a thread of its own. It must live as long as the process.
class MemberWork {
public:
    /// `join` is called once, by all members at once.
    MemberWork(int rank, std::function<HostChannel&()> join, Channel& channel, ParentWatch& parentWatch);

    void take(std::string job) { jobs_.push(std::move(job)); }
    void pulse() { channel_.send(Pulse{doing_}); }
    bool isBusy() const { return busy_; }

private:
    [[noreturn]] void work();
    Event answer(const Job& job);
    void openAndJoin(const Job& job);

    int rank_;
    std::function<HostChannel&()> join_;
    Channel& channel_;
    ParentWatch& parentWatch_;
    LineQueue jobs_;
    std::atomic<Doing> doing_ = Doing::waiting;
    std::atomic<bool> busy_ = false;
    std::optional<OpenDevice> device_;
    std::optional<Team> team_;
};

}  // namespace tensordyno
